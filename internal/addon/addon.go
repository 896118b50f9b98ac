// Package addon is the interface of what a node runs beside Kubernetes.
package addon

import (
	"context"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Addon gives a node files, among them its units, and says what to do when they are in place.
// It gives nothing to a node that does not use it.
type Addon interface {
	Files(Node) ([]spec.File, error)
	Hooks(Node, Stage) []Hook
}

// Node is what an add-on may know of a node.
type Node struct {
	spec.Managed
	// Link is the network interface that has the node's address.
	Link          string
	KubeadmConfig []byte
	// Status is the node's when the stage began.
	Status nodeapi.Status
	// FirstRelease is true while the node's programs are being taken over from 0.1.0.
	FirstRelease bool
}

// Stage is a point in a node's provisioning.
type Stage int

// The stages, in their order.
const (
	AfterPrograms Stage = iota
	BeforeFiles
	AfterFiles
	AfterExtensions
	AfterJoin
)

// Hook is a named step, which can be cut short and run again.
type Hook struct {
	Name string
	Run  func(context.Context, nodeapi.Actor) ([]notice.Warning, error)
}

// Order makes a hook of one order.
func Order(name string, order nodeapi.Order) Hook {
	return Hook{Name: name, Run: func(ctx context.Context, node nodeapi.Actor) ([]notice.Warning, error) {
		_, err := node.Do(ctx, order)
		return nil, err
	}}
}
