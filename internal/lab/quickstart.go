//go:build linux

package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// quickstart holds the variables of examples/quickstart.
type quickstart struct {
	Site
	Endpoint    string                    `json:"endpoint"`
	Controllers map[string]quickstartNode `json:"controllers"`
	Workers     map[string]quickstartNode `json:"workers"`
}

type quickstartNode struct {
	MAC     string `json:"mac"`
	Address string `json:"address"`
	BMC     string `json:"bmc"`
}

func quickstartNodes(machines []Machine) map[string]quickstartNode {
	byName := map[string]quickstartNode{}
	for _, m := range machines {
		byName[m.Name] = quickstartNode{MAC: m.MAC(), Address: m.Address(), BMC: m.BMCAddress()}
	}
	return byName
}

// UseQuickstart copies examples/quickstart from dir, and declares the rack's
// machines to it: so many as controllers, and the rest as workers.
func (w *Workspace) UseQuickstart(dir string, controllers int) error {
	sources, _ := filepath.Glob(filepath.Join(dir, "*.tf"))
	if len(sources) == 0 {
		return fmt.Errorf("%s has no .tf files", dir)
	}
	for _, source := range sources {
		content, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(w.Dir, filepath.Base(source)), content, 0o644); err != nil {
			return err
		}
	}
	return WriteVariables(w, w.Rack.quickstart(controllers))
}

func (r *Rack) quickstart(controllers int) quickstart {
	machines := r.Plan.Machines
	return quickstart{
		Site:        r.Site(),
		Endpoint:    machines[0].Address(),
		Controllers: quickstartNodes(machines[:controllers]),
		Workers:     quickstartNodes(machines[controllers:]),
	}
}

// OfferVariables puts those same variables in the environment, from which a
// configuration takes the ones that it declares.
func (w *Workspace) OfferVariables(controllers int) error {
	var variables map[string]json.RawMessage
	encoded, err := json.Marshal(w.Rack.quickstart(controllers))
	if err == nil {
		err = json.Unmarshal(encoded, &variables)
	}
	for name, value := range variables {
		// Terraform takes a string as it stands, and reads anything else as HCL.
		text := string(value)
		_ = json.Unmarshal(value, &text)
		w.Env = append(w.Env, "TF_VAR_"+name+"="+text)
	}
	return err
}
