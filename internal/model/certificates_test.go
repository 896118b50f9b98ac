package model

import (
	"slices"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
)

func (o *operator) age(days int) {
	o.each(everyone, func(s *server) {
		for _, v := range []*nodeapi.Validity{&s.disk.certificates.Kubelet, &s.disk.certificates.ControlPlane} {
			if !v.Until.IsZero() {
				v.From, v.Until = v.From.AddDate(0, 0, -days), v.Until.AddDate(0, 0, -days)
			}
		}
	})
}

func expiryOperation(o *operator) (func() error, func()) {
	o.must(o.apply())
	before := o.identities(everyone...)
	o.age(400)
	return o.apply, func() {
		if o.isWhole(); o.identities(everyone...) != before {
			o.t.Errorf("the nodes were\n%s\nand are\n%s", before, o.identities(everyone...))
		}
	}
}

func TestCertificatesAreRenewedFromThirtyDaysBefore(t *testing.T) {
	running(t, 3, func(o *operator) {
		o.age(333)
		o.isWhole()
		o.age(4)
		resets := o.resets()
		if planned := o.plan(); !slices.Equal(planned, everyone) {
			o.t.Errorf("the plan renews %v", planned)
		}
		o.must(o.apply())
		if o.isWhole(); o.resets() != resets {
			o.t.Error("a renewal reset a machine")
		}
	})
}

func TestAnEditInTheRunThatRepairsCertificatesStillRolls(t *testing.T) {
	eachSeed(t, 12, func(o *operator) {
		run, check := expiryOperation(o)
		o.pinEtcd("a")
		o.must(run())
		check()
	})
}
