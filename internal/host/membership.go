package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/nodeapi"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// Membership writes nothing, and reads no key.
func (h *Host) Membership(ctx context.Context) (nodeapi.Membership, error) {
	output, err := h.runScript(ctx, "membership.sh", nil)
	if err != nil {
		return nodeapi.Membership{}, err
	}
	if len(output) == 0 {
		return nodeapi.Membership{}, nodeapi.ErrNoMember
	}
	role, rest, _ := strings.Cut(string(output), "\n")
	id, certificates, _ := strings.Cut(rest, "\n")
	parsed, err := cert.ParseCertsPEM([]byte(certificates))
	if err != nil {
		return nodeapi.Membership{}, fmt.Errorf("reading the node's certificates: %w", err)
	}
	name, isNode := strings.CutPrefix(parsed[0].Subject.CommonName, "system:node:")
	ca := slices.IndexFunc(parsed, func(c *x509.Certificate) bool { return c.IsCA })
	if !isNode || ca < 0 {
		return nodeapi.Membership{}, nodeapi.ErrNoMember
	}
	sum := sha256.Sum256(parsed[ca].RawSubjectPublicKeyInfo)
	return nodeapi.Membership{ClusterID: cmp.Or(id, fmt.Sprintf("%x", sum[:8])), Name: name, Role: spec.Role(role)}, nil
}
