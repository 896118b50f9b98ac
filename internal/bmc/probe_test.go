package bmc

import (
	"context"
	"net"
	"testing"
	"time"
)

func TestAProbeNeedsNoLogin(t *testing.T) {
	sim := startSimulator(t, "0")
	must(t, controllerAt(t, sim.address, "", Credentials{Username: "nobody"}).Probe(t.Context()))
	sim.want(t, "0")
}

func TestAProbeAtASilentBMCFails(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	wantError(t, controllerAt(t, silent.LocalAddr().String(), "", admin).Probe(ctx), "timeout")
}
