package kube

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// LocalVolume is a PersistentVolume whose data is at a path of a node: a local or a hostPath one.
type LocalVolume struct {
	Name string
	// Claim is namespace/name, or empty.
	Claim string
	// Path is clean and absolute.
	Path string
	// On names the one Node that its affinity allows, or else those with a pod that uses its claim.
	On []string
	// MaybeOn names the other Nodes that its affinity allows. Only they can tell whether they have its data.
	MaybeOn []string
}

// LocalVolumes returns them all, by name. It lists Nodes and pods only if one of them calls for that.
func (c *Client) LocalVolumes(ctx context.Context) (volumes []LocalVolume, err error) {
	list, err := c.api.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the PersistentVolumes: %w", err)
	}
	local := slices.DeleteFunc(list.Items, func(pv corev1.PersistentVolume) bool { return pv.Spec.Local == nil && pv.Spec.HostPath == nil })
	if len(local) == 0 {
		return nil, nil
	}
	nodes, err := c.api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the Nodes: %w", err)
	}
	podsIn := map[string]*corev1.PodList{}
	for _, pv := range local {
		v, claim := LocalVolume{Name: pv.Name, Path: pathOf(pv.Spec)}, pv.Spec.ClaimRef
		if claim != nil {
			v.Claim = claim.Namespace + "/" + claim.Name
		}
		switch allowed := allowedNodes(pv.Spec.NodeAffinity, nodes.Items); {
		case len(allowed) == 1 && pv.Spec.NodeAffinity != nil:
			v.On = allowed
		case claim == nil || len(allowed) == 0:
			v.MaybeOn = allowed
		default:
			if podsIn[claim.Namespace] == nil {
				if podsIn[claim.Namespace], err = c.api.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{}); err != nil {
					return nil, fmt.Errorf("listing the pods that may use the PersistentVolume %s: %w", pv.Name, err)
				}
			}
			v.On = nodesUsing(claim.Name, podsIn[claim.Namespace].Items)
			v.MaybeOn = slices.DeleteFunc(allowed, func(name string) bool { return slices.Contains(v.On, name) })
		}
		volumes = append(volumes, v)
	}
	return volumes, nil
}

func pathOf(pv corev1.PersistentVolumeSpec) string {
	if pv.Local != nil {
		return path.Join("/", pv.Local.Path)
	}
	return path.Join("/", pv.HostPath.Path)
}

// allowedNodes takes an affinity that cannot be understood to allow any.
func allowedNodes(affinity *corev1.VolumeNodeAffinity, nodes []corev1.Node) (names []string) {
	for i, node := range nodes {
		if affinity != nil && affinity.Required != nil {
			if matches, err := scheduling.MatchNodeSelectorTerms(&nodes[i], affinity.Required); err == nil && !matches {
				continue
			}
		}
		names = append(names, node.Name)
	}
	return names
}

func nodesUsing(claim string, pods []corev1.Pod) (names []string) {
	for _, pod := range pods {
		uses := slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim
		})
		if uses && pod.Spec.NodeName != "" {
			names = append(names, pod.Spec.NodeName)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
