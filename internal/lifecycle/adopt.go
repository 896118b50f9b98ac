package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/boot/inventory"
	"github.com/liveboot/terraform-provider-liveboot/internal/host"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
	"github.com/liveboot/terraform-provider-liveboot/internal/sshconn"
)

// Nothing in this file writes to a machine, or speaks to a BMC.

// Adopted is a node as its machine describes it. Of a foreign one only the
// name, role, address, MAC, host key and the cluster's id are known.
type Adopted struct {
	Node
	Warnings []string
}

// Adopt reads a node from the machine at an address, and pins its host key.
func (s *Site) Adopt(ctx context.Context, address string) (Adopted, error) {
	return s.adopt(ctx, door{address: address})
}

// AdoptHosted is Adopt for a host that runs an OS of its own, and that liveboot has joined.
func (s *Site) AdoptHosted(ctx context.Context, address, user string, port int) (Adopted, error) {
	return s.adopt(ctx, door{address: address, host: &spec.Host{User: user, Port: port}})
}

func (s *Site) adopt(ctx context.Context, d door) (Adopted, error) {
	address := d.address
	ctx, cancel := context.WithTimeout(ctx, loginTimeout+answerTimeout)
	defer cancel()
	n, err := s.readNode(ctx, d)
	if err != nil {
		return Adopted{}, fmt.Errorf("the machine at %s: %w", address, err)
	}

	adopted := Adopted{Node: n}
	pin, err := s.config.Boot.Pin(ctx, n.Cluster.ID, n.Address)
	switch {
	case errors.Is(err, inventory.ErrNotFound):
		adopted.Warnings = []string{firstUseWarning(n)}
		return adopted, s.rememberPin(ctx, n)
	case err == nil && pin.HostKey != n.HostKey:
		return Adopted{}, fmt.Errorf("%w. Find out who answers at %s", &sshconn.HostKeyError{Want: pin.HostKey, Got: n.HostKey}, address)
	}
	return adopted, err
}

func firstUseWarning(n Node) string {
	return fmt.Sprintf("No host key was known for %s, so the one that it showed is trusted from now on: %s. "+
		"To check it, run ssh-keygen -lf on that key's file in /etc/ssh, at the machine's console.", n.Address, sshconn.Describe(n.HostKey))
}

func (s *Site) readNode(ctx context.Context, d door) (Node, error) {
	h, err := s.world.dial(ctx, d)
	if errors.Is(err, sshconn.ErrAuthentication) && d.host == nil {
		return Node{}, fmt.Errorf("%w. If it has no user core, set the provider's ssh.import_user", err)
	}
	if err != nil {
		return Node{}, err
	}
	defer h.Close()
	id, err := h.Identify(ctx)
	if err != nil {
		return Node{}, err
	}
	if !id.Liveboot && d.host != nil {
		return Node{}, errors.New("liveboot has not joined it, so there is nothing to import; an apply will join it, even if it is a node of the cluster already")
	}
	if !id.Liveboot {
		return readForeign(ctx, h, id, d.address)
	}

	status, err := h.Status(ctx)
	switch {
	case err != nil:
		return Node{}, err
	case status.Record == nil:
		return Node{}, fmt.Errorf("its persistent partition is not open: %s", status.Detail)
	case status.Record.Declared.IsHosted() != (d.host != nil):
		return Node{}, errors.New("a node that was joined over SSH is a liveboot_ssh_worker, and no other is")
	case !status.Record.Joined:
		return Node{}, errors.New("it never joined its cluster, so there is nothing to import; an apply will create it")
	}
	record := status.Record
	return Node{Cluster: record.Cluster, Node: record.Declared, Facts: Facts{Generation: record.Generation, HostKey: h.HostKey(), Disk: status.Disk}}, nil
}

func readForeign(ctx context.Context, h machine, id host.Identity, address string) (Node, error) {
	membership, err := h.Membership(ctx)
	if err != nil {
		return Node{}, err
	}
	ip, err := resolve(ctx, address)
	if err != nil {
		return Node{}, err
	}
	link, err := id.LinkWith(ip)
	if err == nil && link.MAC == "" {
		err = fmt.Errorf("that address is on %s, which has no MAC; import the node by the address of a port that can netboot", link.Name)
	}
	n := Node{Cluster: spec.Cluster{ID: membership.ClusterID}, Facts: Facts{HostKey: h.HostKey()}}
	n.Name, n.Role, n.Address, n.MAC = membership.Name, membership.Role, address, link.MAC
	return n, err
}

// AdoptCluster is Adopt for a controller, with all of its cluster that can be
// known. For a foreign one that leaves out the OS and the authorized keys.
func (s *Site) AdoptCluster(ctx context.Context, address string) (Adopted, error) {
	adopted, err := s.adoptController(ctx, address)
	if err != nil || !adopted.IsForeign() {
		return adopted, err
	}
	controller, nodes, err := s.listThrough(ctx, adopted.Node)
	if err != nil {
		return adopted, err
	}
	defer controller.close()
	description, err := briefly(ctx, controller.api.Describe)
	if err != nil {
		return adopted, err
	}

	c := &adopted.Cluster
	c.KubeProxy, c.ControllerAddresses = description.KubeProxy, addressesOf(nodes, spec.Controller)
	var problems [5]error
	c.Name, problems[0] = spec.ParseName(description.Name)
	c.Endpoint, problems[1] = spec.ParseEndpoint(controller.credentials.Host)
	c.KubernetesVersion, problems[2] = spec.ParseKubernetesVersion(description.Version)
	c.PodCIDR, problems[3] = spec.ParsePodCIDR(cmp.Or(description.Networking.PodSubnet, spec.DefaultPodCIDR))
	c.ServiceCIDR, problems[4] = spec.ParseServiceCIDR(description.Networking.ServiceSubnet)
	if err := errors.Join(problems[:]...); err != nil {
		return adopted, fmt.Errorf("liveboot cannot run a cluster with these settings: %w", err)
	}
	return adopted, nil
}

func (s *Site) adoptController(ctx context.Context, address string) (Adopted, error) {
	adopted, err := s.Adopt(ctx, address)
	if err == nil && adopted.Role != spec.Controller {
		err = fmt.Errorf("the machine at %s is %s %s; give a controller's address", address, adopted.Role, adopted.Name)
	}
	return adopted, err
}

// listThrough leaves the controller open.
func (s *Site) listThrough(ctx context.Context, n Node) (*controller, []kube.Node, error) {
	n.Cluster.Name = cmp.Or(n.Cluster.Name, "imported")
	controller, err := briefly(ctx, func(ctx context.Context) (*controller, error) { return s.openController(ctx, n.Cluster, n.Address) })
	if err != nil {
		return nil, nil, err
	}
	nodes, err := briefly(ctx, controller.api.Nodes)
	if err != nil {
		controller.close()
		return nil, nil, err
	}
	return controller, nodes, nil
}

// Addresses lists the nodes of one role, in the cluster of the controller at an address.
func (s *Site) Addresses(ctx context.Context, controllerAddress string, role spec.Role) (addresses, warnings []string, err error) {
	adopted, err := s.adoptController(ctx, controllerAddress)
	if err != nil {
		return nil, nil, err
	}
	controller, nodes, err := s.listThrough(ctx, adopted.Node)
	if err != nil {
		return nil, nil, err
	}
	controller.close()
	return addressesOf(nodes, role), adopted.Warnings, nil
}

func addressesOf(nodes []kube.Node, role spec.Role) []string {
	var addresses []string
	for _, n := range nodes {
		if n.ControlPlane == (role == spec.Controller) && len(n.Addresses) > 0 {
			addresses = append(addresses, n.Addresses[0])
		}
	}
	slices.Sort(addresses)
	return addresses
}

// Hardware is what a running machine has.
type Hardware struct {
	host.Identity
	HostKey string
	Disks   []host.Disk
}

// Inspect describes any machine that lets us in. An empty pin takes any host key.
func (s *Site) Inspect(ctx context.Context, address, pin string) (Hardware, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout+answerTimeout)
	defer cancel()
	h, err := s.world.dial(ctx, door{address: address, pin: pin})
	if err != nil {
		return Hardware{}, err
	}
	defer h.Close()
	id, err := h.Identify(ctx)
	if err != nil {
		return Hardware{}, err
	}
	disks, err := h.Disks(ctx)
	return Hardware{Identity: id, HostKey: h.HostKey(), Disks: disks}, err
}
