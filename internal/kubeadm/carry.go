package kubeadm

import (
	"encoding/json"
	"slices"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A node that has joined has its files written again by the phases of kubeadm init, which
// read no JoinConfiguration. So what one says of those files is carried over. Any of several
// controllers may have started the cluster or joined it, so each of them gets both kinds.

// lastingFields are those of init and join that go into a node's files.
var lastingFields = []string{spec.KubeletFlags, "patches.directory"}

// mayHaveJoined is false only for the one controller that a cluster has ever had.
func (n Node) mayHaveJoined() bool {
	return n.Member.Role != spec.Controller || len(n.Cluster.ControllerAddresses) > 1 || n.Cluster.HasDroppedAddress
}

func (n Node) initPatches() []spec.Patch {
	patches := n.Cluster.PatchesOf(n.Member)
	for _, field := range lastingFields {
		switch {
		case n.Member.Role != spec.Controller:
			if spec.MergePatches(patches, spec.InitConfiguration).Field(field) != nil {
				patches = append(patches, spec.Patch{Kind: spec.InitConfiguration}.With(field, json.RawMessage("null")))
			}
			if value := spec.MergePatches(patches, spec.JoinConfiguration).Field(field); value != nil {
				patches = append(patches, spec.Patch{Kind: spec.InitConfiguration}.With(field, value))
			}
		case n.mayHaveJoined():
			patches = carry(patches, spec.JoinConfiguration, spec.InitConfiguration, field)
		}
	}
	return patches
}

// joinPatches give a controller the flags that it will have after a rewrite.
func (n Node) joinPatches() []spec.Patch {
	if n.Member.Role != spec.Controller {
		return n.Cluster.KubeadmPatches
	}
	return carry(n.Cluster.KubeadmPatches, spec.InitConfiguration, spec.JoinConfiguration, spec.KubeletFlags)
}

// carry gives one kind what another has in a field. It keeps its place, so that the later patch wins.
func carry(patches []spec.Patch, from, to, field string) []spec.Patch {
	value := spec.MergePatches(patches, from).Field(field)
	for i, patch := range slices.Backward(patches) {
		if value != nil && patch.Kind == from && patch.Field(field) != nil {
			return slices.Insert(slices.Clone(patches), i, spec.Patch{Kind: to}.With(field, value))
		}
	}
	return patches
}

// carriedSettings returns those that a rewrite has only from the patches for a join.
func (n Node) carriedSettings() (inputs []string) {
	join := spec.MergePatches(n.Cluster.KubeadmPatches, spec.JoinConfiguration)
	initial := spec.MergePatches(n.Cluster.KubeadmPatches, spec.InitConfiguration)
	for _, field := range lastingFields {
		if value := join.Field(field); value != nil && n.mayHaveJoined() && string(value) != string(initial.Field(field)) {
			inputs = append(inputs, field, string(value))
		}
	}
	return inputs
}
