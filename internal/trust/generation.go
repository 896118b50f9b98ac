package trust

import (
	"github.com/google/uuid"

	"github.com/liveboot/terraform-provider-liveboot/internal/evidence"
)

// NextGeneration returns one that sorts after all that have been seen on the machine
// and its boot entry, even if those were made where the clock was ahead.
func NextGeneration(o evidence.Observation) (string, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return "", err
	}
	return After(id.String(), o), nil
}

// After returns a generation unchanged, unless a later one has been seen.
func After(generation string, o evidence.Observation) string {
	var latest string
	if record := o.Record(); record != nil {
		latest = record.Generation
	}
	if entry, _ := o.Entry.Get(); entry != nil {
		latest = max(latest, entry.Generation)
	}
	if latest <= generation {
		return generation
	}
	id, err := uuid.Parse(latest)
	if err != nil {
		return latest + "+"
	}
	// The first six bytes count milliseconds.
	for i := 5; i >= 0; i-- {
		if id[i]++; id[i] != 0 {
			break
		}
	}
	return id.String()
}
