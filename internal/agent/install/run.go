//go:build linux

package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"

	"github.com/liveboot/terraform-provider-liveboot/internal/agent/self"
	"github.com/liveboot/terraform-provider-liveboot/internal/agent/sys"
	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

const (
	unit = "liveboot-install.service"

	directory   = self.Run + "/install"
	requestPath = directory + "/request.json"
	answerPath  = directory + "/answer"
	logPath     = directory + "/log"
	// donePath has the request that was last carried out.
	donePath = directory + "/done"
)

// answer is what the unit leaves, unless it fails.
type answer struct {
	Warnings []string              `json:"warnings,omitempty"`
	Refused  *nodeapi.RefusedError `json:"refused,omitempty"`
}

// Run installs the OS. The work is done in a unit, so that it goes on to its end if the agent is stopped.
func Run(order nodeapi.Install) (warnings []string, err error) {
	request, err := json.Marshal(order)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(self.Run, 0o755); err != nil {
		return nil, err
	}
	// The request has the Ignition config, and so secrets.
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	// The unit takes the node's lock. This one keeps two callers from mixing up their requests and answers.
	unlock, err := sys.Lock(directory + "/lock")
	if err != nil {
		return nil, err
	}
	defer unlock()
	sys.AwaitUnit(unit)
	if err := errors.Join(os.RemoveAll(answerPath), sys.WriteFile(requestPath, string(request), 0o600)); err != nil {
		return nil, err
	}
	if err := sys.RunUnit(unit, logPath, nil, nodeapi.AgentPath, "write-os"); err != nil {
		log, _ := os.ReadFile(logPath)
		return nil, errors.New(cmp.Or(sys.Tail(string(log), 10), err.Error()))
	}

	text, err := os.ReadFile(answerPath)
	if err != nil {
		return nil, err
	}
	var a answer
	if err := json.Unmarshal(text, &a); err != nil {
		return nil, err
	} else if a.Refused != nil {
		return nil, a.Refused
	}
	return a.Warnings, nil
}

// WriteOS is what Run's unit does.
func WriteOS(n self.Node) error {
	unlock, err := self.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	request, err := os.ReadFile(requestPath)
	if err != nil {
		return err
	}
	var a answer
	if a.Warnings, err = carryOut(n, request); err != nil && !errors.As(err, &a.Refused) {
		return err
	}
	text, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return sys.WriteFile(answerPath, string(text), 0o600)
}

func carryOut(n self.Node, request []byte) (warnings []string, err error) {
	var order nodeapi.Install
	if err := json.Unmarshal(request, &order); err != nil {
		return nil, err
	}
	if !n.IsInstaller() {
		return nil, errors.New("only a live boot of a node with enable_install can install")
	}
	t, err := chooseTarget(n, order)
	if err != nil {
		return nil, err
	}
	// An earlier run may have finished the work after its caller had gone.
	if done, _ := os.ReadFile(donePath); string(done) != string(request) {
		if err := os.RemoveAll(donePath); err != nil {
			return nil, err
		}
		if warnings, err = t.install(n, order.System); err != nil {
			return nil, err
		}
		if err := sys.WriteFile(donePath, string(request), 0o600); err != nil {
			return nil, err
		}
	}
	// Most firmware finds the disk without an entry, and some lets nobody make one.
	if err := addBootEntry(t.Device); err != nil {
		warnings = append(warnings, "the firmware took no boot entry for the installed OS ("+err.Error()+
			"). If the machine does not boot from its disk, add one in the firmware's setup")
	}
	return warnings, nil
}
