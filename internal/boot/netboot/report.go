package netboot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/status"
)

// Report says how far each machine has come. Anyone may read it.
func (s *Server) Report(ctx context.Context) (status.Report, error) {
	entries, err := s.entries.List(ctx)
	if err != nil {
		return status.Report{}, err
	}
	report := status.Report{At: time.Now(), Machines: make([]status.Machine, 0, len(entries))}
	for _, e := range slices.Concat(entries, s.progress.withdrawn()) {
		h := s.progress.get(e.MAC)
		m := status.Machine{Name: cmp.Or(e.Name, string(e.MAC)), MAC: string(e.MAC), OSVersion: e.OSVersion}
		if h.Address.IsValid() {
			m.Address = h.Address.String()
		}
		for _, event := range h.events {
			m.Timeline = append(m.Timeline, event.Event)
		}
		if m.State, m.Advice = h.judge(report.At); e.Damaged {
			m.State, m.Advice = status.Stalled, "its boot entry is damaged or cannot be read: restore its file in the server's directory, or delete it and apply"
		}
		report.Machines = append(report.Machines, m)
	}
	slices.SortFunc(report.Machines, func(a, b status.Machine) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.MAC, b.MAC))
	})
	return report, nil
}

func (h history) judge(now time.Time) (state status.State, advice string) {
	// Without the time, machines that stall for one reason get the same advice.
	h.Cause, h.At = "", time.Time{}
	switch last := h.last(); {
	case len(h.events) == 0:
		return status.Waiting, ""
	case last.Stage == NoteDone:
		return status.Booted, ""
	case last.Stage == NoteFailed:
		return status.Stalled, h.explainFailure()
	case last.stage == StageNone:
		return status.Booting, ""
	case h.Problem != "" || h.Looping():
		return status.Stalled, h.Explain()
	case h.Stage == StageIgnition:
		return status.Booted, ""
	case h.downloads == 0 && now.Sub(h.moved) > h.Stage.patience():
		return status.Stalled, h.Explain()
	}
	return status.Booting, ""
}

// explainFailure blames the boot only if the apply did not get past it.
func (h history) explainFailure() string {
	h.events = h.events[:len(h.events)-1]
	before := h.last()
	if before.stage != StageNone {
		return h.Explain()
	}
	advice := "the apply failed, and Terraform's error says why"
	if before.Stage != "" && before.Stage != NoteDone {
		advice = fmt.Sprintf("the apply failed at %q, and Terraform's error says why", before.Stage)
	}
	if h.Stage == StageIgnition {
		return advice
	}
	return advice + ". If it was to netboot: " + h.Explain()
}
