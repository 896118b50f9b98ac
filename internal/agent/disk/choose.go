//go:build linux

package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/persist"
)

// Choice is the selector's answer.
type Choice struct {
	Disk Device
	// Rejected says why each other device lost.
	Rejected []string
}

// Choose asks the selector for the named disk, or with no name for the smallest fixed, local one.
// If none will do, it fails with a *nodeapi.RefusedError that tells the user to set this attribute.
func (l Listing) Choose(named string, minBytes int64, attribute string) (Choice, error) {
	var devices []string
	for _, d := range l.devices {
		devices = append(devices, string(d.listed))
	}
	// The node's own copy of the script may be an older release's.
	cmd := exec.Command("bash", "-c", string(persist.Script()), "persist", "choose", "--disk", named, "--min-bytes", strconv.FormatInt(minBytes, 10))
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(`{"blockdevices":[`+strings.Join(devices, ",")+`]}`), &stderr
	output, err := cmd.Output()
	if complaint := strings.TrimSpace(stderr.String()); sys.ExitCode(err) == 1 && !strings.Contains(complaint, "not the output of") {
		return Choice{}, &nodeapi.RefusedError{
			Finding: strings.Join(append(strings.Split(complaint, "\n  "), l.leftOut...), "; "),
			Remedy:  "Set " + attribute + " to a disk that can be used, or add one",
		}
	} else if err != nil {
		return Choice{}, fmt.Errorf("choosing a disk: %w: %s", err, complaint)
	}

	var answer struct {
		Disk     string
		Rejected []struct{ Summary string }
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return Choice{}, fmt.Errorf("reading the selector's answer: %w", err)
	}
	all := l.all()
	winner := slices.IndexFunc(all, func(d Device) bool { return d.Path == answer.Disk })
	if winner < 0 {
		return Choice{}, fmt.Errorf("the selector chose %q, which is not listed", answer.Disk)
	}
	choice := Choice{Disk: all[winner], Rejected: slices.Clone(l.leftOut)}
	for _, loser := range answer.Rejected {
		choice.Rejected = append(choice.Rejected, loser.Summary)
	}
	return choice, nil
}

// Named returns the disk that a user's name for it leads to, if there is one that can be used.
func (l Listing) Named(name string) (d Device, found bool, err error) {
	if name == "" {
		return d, false, nil
	}
	choice, err := l.Choose(name, 0, "")
	if _, refused := errors.AsType[*nodeapi.RefusedError](err); refused {
		return d, false, nil
	}
	return choice.Disk, err == nil, err
}
