package spec

import "time"

// HealthCheck is something that must hold before a run drains, reboots or
// removes a node that is in service.
type HealthCheck struct {
	APIVersion string `json:"api_version"`
	Kind       string `json:"kind"`
	// Namespace is empty for a kind that has none, or for all of them.
	Namespace string `json:"namespace,omitempty"`
	// Name is empty if every object of the kind must pass.
	Name string `json:"name,omitempty"`
	// Condition is the type of one that must be True. It is empty if Field is set.
	Condition string `json:"condition,omitempty"`
	// Field is a JSONPath, with its braces, that must give one of Values.
	Field  string   `json:"field,omitempty"`
	Values []string `json:"values,omitempty"`
	// StableFor is how long the check must have held.
	StableFor time.Duration `json:"stable_for"`
	// Timeout is how long a run waits for that.
	Timeout time.Duration `json:"timeout"`
}

// String names the objects that are checked.
func (h HealthCheck) String() string {
	switch {
	case h.Name != "" && h.Namespace != "":
		return h.Kind + " " + h.Namespace + "/" + h.Name
	case h.Name != "":
		return h.Kind + " " + h.Name
	case h.Namespace != "":
		return "every " + h.Kind + " in " + h.Namespace
	}
	return "every " + h.Kind
}
