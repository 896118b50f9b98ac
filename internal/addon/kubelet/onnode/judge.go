//go:build linux

package onnode

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A kubelet cannot give its Node this label either.
const controllerLabel = "node-role.kubernetes.io/control-plane"

// rules decide on a request. The CA that signs for kubelets also signs for the API server, so a
// certificate for one of that server's names would let a node pass for it.
type rules struct {
	Settings
	nodes []metadata
}

// readRules takes the API server's other names, such as a user's certSANs, from its certificate.
func readRules(settings, serverCertificate string) (r rules, err error) {
	text, err := os.ReadFile(settings)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(text, &r.Settings); err != nil {
		return r, fmt.Errorf("reading %s: %w", settings, err)
	}
	server, err := readCertificate(serverCertificate)
	if err != nil {
		return r, err
	}
	r.APIServers = append(r.APIServers, server.DNSNames...)
	for _, ip := range server.IPAddresses {
		r.APIServers = append(r.APIServers, ip.String())
	}
	return r, nil
}

// objection is nil for a request that may be approved.
func (r rules) objection(req request) error {
	name, isNode := strings.CutPrefix(req.Spec.Username, "system:node:")
	if !isNode || !slices.Contains(req.Spec.Groups, "system:nodes") {
		return errors.New("it is not from a node")
	}
	asked, err := servingRequest(req)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(r.nodes, func(n metadata) bool { return n.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no such Node with the label %s", spec.AddressLabel)
	}
	for _, host := range asked.DNSNames {
		if err := r.checkName(r.nodes[i], host); err != nil {
			return err
		}
	}
	for _, raw := range asked.IPAddresses {
		ip, _ := netip.AddrFromSlice(raw)
		if err := r.checkAddress(r.nodes[i], ip.Unmap()); err != nil {
			return err
		}
	}
	return nil
}

// servingRequest refuses all but what a kubelet asks for, in the name of whoever asks.
func servingRequest(req request) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(req.Spec.Request)
	if block == nil {
		return nil, errors.New("it has no request in PEM")
	}
	asked, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	usages := slices.DeleteFunc(slices.Sorted(slices.Values(req.Spec.Usages)), func(usage string) bool { return usage == "key encipherment" })
	switch {
	case req.Spec.SignerName != servingSigner || !slices.Equal(usages, []string{"digital signature", "server auth"}):
		return nil, errors.New("it is not for a kubelet's server alone")
	case asked.Subject.CommonName != req.Spec.Username || !slices.Equal(asked.Subject.Organization, []string{"system:nodes"}):
		return nil, errors.New("its subject is not the node that asks")
	case len(asked.EmailAddresses)+len(asked.URIs) > 0 || len(asked.DNSNames)+len(asked.IPAddresses) == 0:
		return nil, errors.New("it must have host names or IP addresses, and no other names")
	}
	return asked, asked.CheckSignature()
}

func (r rules) checkName(node metadata, host string) error {
	switch {
	case host != node.Name:
		return fmt.Errorf("%q is not the node's name", host)
	case slices.Contains(strings.Split(host, ".")[1:], "svc"):
		return fmt.Errorf("%s is a Service's name", host)
	}
	return r.checkNotAPIServer(node, host)
}

// checkAddress doubts even the label, since the address of a host's node_interface is what that host has told.
func (r rules) checkAddress(node metadata, ip netip.Addr) error {
	value := spec.AddressLabelValue(ip)
	switch {
	case node.Labels[spec.AddressLabel] != value:
		return fmt.Errorf("%s is not the node's declared address", ip)
	case slices.ContainsFunc(r.nodes, func(n metadata) bool { return n.Name != node.Name && n.Labels[spec.AddressLabel] == value }):
		return fmt.Errorf("%s is declared for another node too", ip)
	case ip == r.VirtualIP || r.Services.Contains(ip) || ip.IsLoopback() || ip.IsUnspecified():
		return fmt.Errorf("%s is the virtual IP, a Service's or a local address", ip)
	}
	return r.checkNotAPIServer(node, ip.String())
}

// checkNotAPIServer lets a controller have its own name and address. It holds the CA's key anyway.
func (r rules) checkNotAPIServer(node metadata, host string) error {
	_, isController := node.Labels[controllerLabel]
	if !isController && slices.ContainsFunc(r.APIServers, func(server string) bool { return strings.EqualFold(server, host) }) {
		return fmt.Errorf("%s leads to the API server", host)
	}
	return nil
}
