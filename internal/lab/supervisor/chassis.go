//go:build linux

package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
	"github.com/liveboot/terraform-provider-liveboot/internal/lab/redfish"
)

// hardware is what a chassis powers.
type hardware interface {
	// Run boots the machine, and returns when it stops by itself or ctx ends.
	Run(ctx context.Context, netboot bool) (reboot bool, err error)
	Do(action lab.Action) error
}

// chassis is a machine's power supply and boot settings.
type chassis struct {
	machine  lab.Machine
	hardware hardware
	log      *slog.Logger
	bmc      *os.Process
	redfish  *redfish.Server

	mu            sync.Mutex
	report        lab.Report
	bootDevice    string
	netbootBroken bool
	// cut ends the current run, and stopped closes once it has ended.
	cut     context.CancelFunc
	stopped chan struct{}
}

func newChassis(m lab.Machine, h hardware, log *slog.Logger) *chassis {
	c := &chassis{machine: m, hardware: h, log: log, bootDevice: "default", cut: func() {}, stopped: make(chan struct{})}
	close(c.stopped)
	return c
}

// answerBMC speaks ipmi_sim's chassis control protocol. It never waits for the
// machine, since the BMC is deaf meanwhile.
func (c *chassis) answerBMC(words []string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	request := strings.Join(words, " ")
	switch request {
	case "get power":
		if c.report.On {
			return "power:1", nil
		}
		return "power:0", nil
	case "get boot":
		return "boot:" + c.bootDevice, nil
	case "set power 1":
		c.powerOn()
	case "set power 0", "set shutdown 1":
		c.stopOnOrder()
	case "set reset 1":
		// As on real machines, a reset does nothing while the power is off.
		if c.report.On {
			c.stopOnOrder()
			c.powerOn()
		}
	default:
		device, ok := strings.CutPrefix(request, "set boot ")
		if !ok {
			return "", fmt.Errorf("unknown chassis request %q", request)
		}
		c.bootDevice = device
	}
	c.log.Info("BMC", "request", request)
	c.report.BMCWrites = append(c.report.BMCWrites, request)
	return "", nil
}

func (c *chassis) do(action lab.Action) error {
	c.log.Info(string(action))
	c.mu.Lock()
	var stopped <-chan struct{}
	var err error
	switch action {
	case lab.CutPower:
		c.powerOff()
		stopped = c.stopped
	case lab.RestorePower:
		c.powerOn()
	case lab.CutDisks, lab.CutLooseDisks:
		if err = c.hardware.Do(action); err == nil && c.report.On {
			c.powerOff()
			stopped = c.stopped
			c.powerOn()
		}
	case lab.CutSSH, lab.RestoreSSH:
		err = c.machine.SetSSH(action == lab.RestoreSSH)
	case lab.HangBMC:
		err = c.bmc.Signal(syscall.SIGSTOP)
	case lab.BreakNetboot, lab.MendNetboot:
		c.netbootBroken = action == lab.BreakNetboot
	default:
		err = c.hardware.Do(action)
	}
	c.mu.Unlock()
	if stopped != nil {
		<-stopped
	}
	return err
}

func (c *chassis) snapshot() lab.Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	report := c.report
	report.BMCWrites, report.Stops = slices.Clone(report.BMCWrites), slices.Clone(report.Stops)
	return report
}

func (c *chassis) stopOnOrder() {
	if c.report.On {
		c.report.Stops = append(c.report.Stops, time.Now())
	}
	c.powerOff()
}

func (c *chassis) powerOff() {
	c.cut()
	c.report.On = false
}

func (c *chassis) powerOn() {
	if c.report.On {
		return
	}
	ctx, cut := context.WithCancel(context.Background())
	previous, stopped := c.stopped, make(chan struct{})
	c.report.On, c.cut, c.stopped = true, cut, stopped
	go func() {
		defer close(stopped)
		<-previous
		c.run(ctx)
	}()
}

// run boots the machine again and again, until it is switched off.
func (c *chassis) run(ctx context.Context) {
	for ctx.Err() == nil {
		c.mu.Lock()
		c.report.Boots++
		netboot := c.bootDevice == "pxe" && !c.netbootBroken
		c.mu.Unlock()

		select {
		case <-time.After(c.machine.SelfTest):
		case <-ctx.Done():
			return
		}
		c.log.Info("booting", "netboot", netboot)
		reboot, err := c.hardware.Run(ctx, netboot)
		switch {
		case err != nil:
			c.log.Error("stuck until it is reset", "error", err)
			<-ctx.Done()
		case !reboot:
			c.mu.Lock()
			if ctx.Err() == nil {
				c.powerOff()
			}
			c.mu.Unlock()
		}
	}
}
