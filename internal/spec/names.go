package spec

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseName takes the name of a cluster or a node. Capitals are lowered, as
// the kubelet does to a host name.
func ParseName(s string) (string, error) {
	name := strings.ToLower(word(s))
	if len(name) > MaxNameLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return name, fmt.Errorf("%q cannot be a name; use up to %d letters, digits, hyphens and dots, with a letter or digit at each end and beside each dot", s, MaxNameLength)
	}
	return name, nil
}

var clusterID = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

// ParseClusterID takes a cluster's id, as abandon_cluster names one.
func ParseClusterID(s string) (string, error) {
	id := strings.ToLower(word(s))
	if !clusterID.MatchString(id) {
		return id, fmt.Errorf("%q is not a cluster's id; copy it from the error that asked for it, or from the cluster's id attribute", s)
	}
	return id, nil
}

// ParseRole takes controller or worker.
func ParseRole(s string) (Role, error) {
	role, err := oneOf("a role", s, string(Controller), string(Worker))
	return Role(role), err
}
