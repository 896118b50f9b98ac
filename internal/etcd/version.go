package etcd

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// leastBefore maps a minor version to the release that etcd requires of every member first.
var leastBefore = map[uint]*version.Version{
	6: version.MustParseGeneric("3.5.26"),
	7: version.MustParseGeneric("3.6.11"),
}

// TooOldError says that the members need another release before the one that was asked for.
type TooOldError struct {
	Member Member
	// Target has two numbers, and First is the least release to go through.
	Target, First string
}

func (e *TooOldError) Error() string {
	return fmt.Sprintf("etcd cannot go to %s until every member runs %s or later, and %s runs %s", e.Target, e.First, e.Member, e.Member.Version)
}

// CanRun returns nil if a member may be restarted at this version. A cluster that
// is part of the way to a new minor version may go on, and it may go back.
func (ms Members) CanRun(target *version.Version) error {
	var behind, silent, ahead Members
	for _, m := range ms {
		switch running, err := version.ParseGeneric(m.Version); {
		case err != nil:
			silent = append(silent, m)
		case running.Minor() < target.Minor():
			behind = append(behind, m)
		case running.Minor() > target.Minor():
			ahead = append(ahead, m)
		}
	}
	name := fmt.Sprintf("%d.%d", target.Major(), target.Minor())
	started := len(behind)+len(silent)+len(ahead) < len(ms)
	for _, m := range behind {
		running := version.MustParseGeneric(m.Version)
		if running.Minor()+1 < target.Minor() {
			return fmt.Errorf("etcd cannot go to %s while %s runs %s, as it skips no minor version", name, m, m.Version)
		}
		if least := leastBefore[target.Minor()]; least != nil && !started && running.LessThan(least) {
			return &TooOldError{Member: m, Target: name, First: least.String()}
		}
	}
	switch {
	case len(behind) > 0 && len(silent) > 0 && !started:
		return fmt.Errorf("etcd cannot go to %s while the version of %s is unknown; repair that member first", name, silent[0])
	case len(ahead) > 0 && len(behind) == 0 && !started:
		return fmt.Errorf("etcd cannot go back to %s, as its data is that of %s", name, ahead[0].Version)
	}
	return nil
}
