package spec

import (
	"fmt"
	"slices"
)

// Resource is a kind of resource, or several joined by |.
type Resource int

// The kinds of resource.
const (
	ClusterResource Resource = 1 << iota
	ControllerResource
	WorkerResource
	SSHWorkerResource

	netbooted = ControllerResource | WorkerResource
	workers   = WorkerResource | SSHWorkerResource
	anyNode   = netbooted | SSHWorkerResource
)

// Resource returns the kind that netboots a node of this role.
func (r Role) Resource() Resource {
	if r == Controller {
		return ControllerResource
	}
	return WorkerResource
}

// Consequences tells a user, by attribute, what changing it does. A nested
// attribute is named like mirrors.os, and only if it does not go by its parent.
func Consequences(of Resource) map[string]string {
	sentences := map[string]string{}
	for _, a := range slices.Concat(clusterAttributes, nodeAttributes) {
		if a.of&of != 0 {
			sentences[a.name] = a.says
		}
	}
	return sentences
}

// A declaration is one side of a change.
type declaration struct {
	c Cluster
	n Node
}

// An attribute is a row of the table in attributes.go.
type attribute struct {
	// name is as the user writes it.
	name string
	// of is whose schema has it.
	of Resource
	// says ends its description there.
	says string
	// compare adds a reason to c if the attribute differs.
	compare func(c *Change, from, to declaration)
}

// saying is for a change about which there is more to tell than its effect.
func (a attribute) saying(sentence string) attribute {
	a.says = sentence
	compare := a.compare
	a.compare = func(c *Change, from, to declaration) {
		before := len(c.Reasons)
		compare(c, from, to)
		for i := before; i < len(c.Reasons); i++ {
			c.Reasons[i].Remark = sentence
		}
	}
	return a
}

type sameness func(a, b declaration) bool

func inPlace(name string, of Resource, same sameness) attribute {
	return attribute{name, of, "Changing it reboots nothing.", func(c *Change, from, to declaration) { c.inPlace(name, same(from, to)) }}
}

func reboots(name string, of Resource, same sameness) attribute {
	says := "Changing it reboots the node, or reinstalls an installed one."
	if of == ClusterResource {
		says = "Changing it reboots or reinstalls every node, `max_unavailable` at a time."
	}
	return attribute{name, of, says, func(c *Change, from, to declaration) { c.reboot(name, same(from, to)) }}
}

func fixed[T comparable](name string, of Resource, value func(declaration) T, why string) attribute {
	return attribute{name, of, "It cannot be changed.", func(c *Change, from, to declaration) {
		if a, b := value(from), value(to); a != b {
			c.add(name, Refused, fmt.Sprintf("%s cannot change from %v to %v: %s", name, a, b, why))
		}
	}}
}

// special is for an attribute whose effect, or its explanation, is its own.
func special(name string, of Resource, says string, compare func(c *Change, from, to declaration)) attribute {
	return attribute{name, of, says, compare}
}

// uncompared is for an attribute whose change never reaches a node as an update.
func uncompared(name string, of Resource, says string) attribute {
	return attribute{name, of, says, func(*Change, declaration, declaration) {}}
}

// when leaves the attribute alone in a change for which applies is false.
func (a attribute) when(applies func(from, to declaration) bool) attribute {
	compare := a.compare
	a.compare = func(c *Change, from, to declaration) {
		if applies(from, to) {
			compare(c, from, to)
		}
	}
	return a
}
