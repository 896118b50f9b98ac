//go:build linux

package supervisor

import (
	"fmt"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

// Rack answers lab.Rack's calls.
type Rack struct {
	info     lab.Info
	machines map[string]*chassis
}

func (r *Rack) machine(name string) (*chassis, error) {
	if c, ok := r.machines[name]; ok {
		return c, nil
	}
	return nil, fmt.Errorf("the rack has no machine %q", name)
}

// Info describes the rack.
func (r *Rack) Info(_ struct{}, info *lab.Info) error {
	*info = r.info
	return nil
}

// Do carries out an action.
func (r *Rack) Do(order lab.Order, _ *struct{}) error {
	c, err := r.machine(order.Machine)
	if err != nil {
		return err
	}
	return c.do(order.Action)
}

// Report tells a machine's state.
func (r *Rack) Report(name string, report *lab.Report) error {
	c, err := r.machine(name)
	if err == nil {
		*report = c.snapshot()
		report.RedfishSessions = c.redfish.Sessions()
	}
	return err
}

// Chassis answers a BMC simulator.
func (r *Rack) Chassis(call lab.ChassisCall, answer *string) error {
	c, err := r.machine(call.Machine)
	if err == nil {
		*answer, err = c.answerBMC(call.Words)
	}
	return err
}
