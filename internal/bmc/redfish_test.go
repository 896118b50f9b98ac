package bmc

import (
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

func atPath(path string) func(*spec.BMC) { return func(b *spec.BMC) { b.URL += path } }

func TestOfSeveralSystemsOnlyTheNamedOneChanges(t *testing.T) {
	for name, quirks := range map[string]redfish.Quirks{"in one list": {}, "one to a page": {PageSize: 1, SessionsOnly: true}} {
		t.Run(name, func(t *testing.T) {
			emulate(t, setup{quirks: quirks, systems: []string{"Node10", "Node1", "Node2"}}, func(t *testing.T, e *emulator) {
				for _, path := range []string{"", "/Node", "/node1", "/Node3"} {
					c := e.controller(t, atPath(path))
					_, checked := c.Check(t.Context())
					for _, err := range []error{checked, c.Netboot(t.Context()), c.BootFromDisk(t.Context()), c.PowerOff(t.Context())} {
						wantError(t, err, "Node10, Node1, Node2", "redfish://bmc.test/ID")
					}
				}
				if writes := e.matching(isWrite); len(writes) > 0 {
					t.Errorf("wrote %v", writes)
				}
				e.wantNoSessions(t)

				must(t, e.controller(t, atPath("/Node1")).Netboot(t.Context()))
				must(t, e.controller(t, atPath("/redfish/v1/Systems/Node1")).PowerOff(t.Context()))
				e.machines[1].want(t, "reset pxe", "off")
				for _, other := range []*machine{e.machines[0], e.machines[2]} {
					if other.want(t); other.BootDevice() != "default" {
						t.Errorf("another machine's boot device is %s", other.BootDevice())
					}
				}
			})
		})
	}
}

func TestALoneSystemIsNotTakenForAnother(t *testing.T) {
	emulate(t, setup{}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t, atPath("/2")).PowerOff(t.Context()), "bmc.test:443/2", `no system "2"`)
		e.want(t)
	})
	emulate(t, setup{systems: []string{}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).PowerOff(t.Context()), "lists no system")
	})
}

func TestABaseboardIsNotTakenForTheMachine(t *testing.T) {
	emulate(t, setup{quirks: redfish.Quirks{Baseboard: "GPUs"}}, func(t *testing.T, e *emulator) {
		wantError(t, e.controller(t).Netboot(t.Context()), "its systems are 1, GPUs")
		c := e.controller(t, atPath("/GPUs"))
		_, checked := c.Check(t.Context())
		for _, err := range []error{checked, c.Netboot(t.Context()), c.PowerOff(t.Context())} {
			wantError(t, err, "no reset action", "names the machine itself")
			if refused(err) {
				t.Errorf("%v is a refusal, which would be waited out", err)
			}
		}
		if writes := e.matching(isWrite); len(writes) > 0 {
			t.Errorf("wrote %v", writes)
		}
		must(t, e.controller(t, atPath("/1")).Netboot(t.Context()))
		e.want(t, "reset pxe")
	})
}
