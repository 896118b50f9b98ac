//go:build linux

package acceptance

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

func TestAccRedfishBesideIPMI(t *testing.T) {
	names := []string{"c1", "w1", "w2"}
	rack := lab.Machines(names...)
	rack[0].Redfish = redfish.Quirks{SessionsOnly: true, SessionLimit: 2, RequiresIfMatch: true, GzipETag: true}
	rack[2].Redfish = redfish.Quirks{SettingsResource: true, ResetTypes: []string{"On", "ForceOff"}, RefusesNeedlessReset: true, Busy: 2}
	s := newScenario(t, "terraform", rack)
	s.serve()
	leaf, _ := pem.Decode([]byte(s.Rack.BMCCertificate))
	fingerprint := fmt.Sprintf("%x", sha256.Sum256(leaf.Bytes))
	s.Nodes["c1"].BMC = &bmcConfig{URL: "redfish://" + rack[0].BMCAddress()}
	s.Nodes["w2"].BMC = &bmcConfig{URL: "redfish://" + rack[2].BMCAddress() + "/redfish/v1/Systems/w2", CABundle: s.Rack.BMCCertificate}

	s.stage("a BMC whose certificate nobody vouches for is told nothing", func() {
		untouched := s.untouched(names...)
		s.mentions(s.applyFails(), "controller c1", "log in to the BMC", "fingerprint")
		untouched()
		s.Nodes["c1"].BMC.Fingerprint = fingerprint
	})

	s.stage("a cluster is created", func() {
		s.bringUp()
		s.plantSecret()
		s.planIsEmpty()
		s.mentions(s.run(os.Getenv("LIVEBOOT_PROVIDER"), "status"), "3 booted")
		s.mentions(s.run(os.Getenv("LIVEBOOT_PROVIDER"), "status", "w2"), "Ignition", "join the cluster", "done")
	})

	s.stage("every node is tainted", func() {
		before := map[string]identity{}
		for _, name := range names {
			before[name] = s.mark(name)
		}
		s.taint(names...)
		// ipmi_sim forgets that the boot device was to last.
		warned := slices.DeleteFunc(diagnostics(s.apply(), "Warning"), func(warning string) bool {
			return !strings.Contains(strings.Join(strings.Fields(warning), " "), "lasting boot device")
		})
		s.equal("nodes that are warned of it", fmt.Sprint(len(warned)), "1")
		for name, id := range before {
			s.isReimaged(name, id)
		}
		s.secretSurvives()
	})

	s.stage("it is destroyed, and no session is left", func() {
		s.succeed("destroy", "-auto-approve")
		for _, name := range names {
			s.isRetired(name, 0)
			s.equal(name+"'s sessions", fmt.Sprint(s.report(name).RedfishSessions), "0")
		}
	})
}
