package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// ErrNoMember means that kubeadm has not made a node of the machine.
var ErrNoMember = errors.New("it is not a node of a kubeadm cluster")

// Membership is what kubeadm's files say of a machine, whoever built it.
type Membership struct {
	// ClusterID is the one in the machine's bootstrap data. In a cluster that
	// liveboot did not make, it follows from the CA's key.
	ClusterID string
	Name      string
	Role      spec.Role
}

// Membership writes nothing, and reads no key.
func (h *Host) Membership(ctx context.Context) (Membership, error) {
	output, err := h.runScript(ctx, "membership.sh", nil)
	if err != nil {
		return Membership{}, err
	}
	if len(output) == 0 {
		return Membership{}, ErrNoMember
	}
	role, rest, _ := strings.Cut(string(output), "\n")
	id, certificates, _ := strings.Cut(rest, "\n")
	parsed, err := cert.ParseCertsPEM([]byte(certificates))
	if err != nil {
		return Membership{}, fmt.Errorf("reading the node's certificates: %w", err)
	}
	name, isNode := strings.CutPrefix(parsed[0].Subject.CommonName, "system:node:")
	ca := slices.IndexFunc(parsed, func(c *x509.Certificate) bool { return c.IsCA })
	if !isNode || ca < 0 {
		return Membership{}, ErrNoMember
	}
	sum := sha256.Sum256(parsed[ca].RawSubjectPublicKeyInfo)
	return Membership{ClusterID: cmp.Or(id, fmt.Sprintf("%x", sum[:8])), Name: name, Role: spec.Role(role)}, nil
}
