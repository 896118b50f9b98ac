package kube

import (
	"context"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	awaitedAnnotation = "liveboot/awaited"
	awaitedFormat     = 1
)

// awaited records what must run again before a drained Node has returned. It
// lives on the Node, so that any later run can take up the wait.
type awaited struct {
	Format int `json:"format"`
	// DaemonSets had a Ready pod on the Node. They are in the form namespace/name.
	DaemonSets []string `json:"daemon_sets,omitempty"`
	// Boots has the Node's boot id for each of their containers' ids. A pod stays
	// Ready through a quick reboot, until the kubelet gets round to it.
	Boots map[string]string `json:"boots,omitempty"`
}

func awaitedOf(node *corev1.Node) (awaited, error) {
	return readRecord[awaited](awaitedAnnotation, node.Annotations[awaitedAnnotation], awaitedFormat)
}

// recordAwaited keeps the DaemonSets of an earlier record, as their pods may be
// down by now. It does note their new containers, which the next boot will end.
func recordAwaited(node *corev1.Node, pods []corev1.Pod) error {
	earlier, err := awaitedOf(node)
	if err != nil {
		return err
	}
	record := awaited{Format: awaitedFormat, DaemonSets: earlier.DaemonSets, Boots: map[string]string{}}
	if !metav1.HasAnnotation(node.ObjectMeta, awaitedAnnotation) {
		for _, pod := range pods {
			if set := daemonSetOf(&pod); set != "" && isReady(&pod) {
				record.DaemonSets = append(record.DaemonSets, set)
			}
		}
		slices.Sort(record.DaemonSets)
		record.DaemonSets = slices.Compact(record.DaemonSets)
	}
	for _, pod := range pods {
		for _, container := range pod.Status.ContainerStatuses {
			if id := container.ContainerID; id != "" && slices.Contains(record.DaemonSets, daemonSetOf(&pod)) {
				record.Boots[id] = earlier.bootOf(id, node)
			}
		}
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, awaitedAnnotation, string(text))
	return nil
}

// bootOf takes a container that no drain has seen to be of the present boot.
func (a awaited) bootOf(container string, node *corev1.Node) string {
	if boot, seen := a.Boots[container]; seen {
		return boot
	}
	return node.Status.NodeInfo.BootID
}

func (a awaited) isLeftOver(pod *corev1.Pod, node *corev1.Node) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return a.bootOf(c.ContainerID, node) != node.Status.NodeInfo.BootID
	})
}

// daemonSetOf gives the namespace/name of the pod's DaemonSet, if it has one.
func daemonSetOf(pod *corev1.Pod) string {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind != "DaemonSet" || owner.APIVersion != appsv1.SchemeGroupVersion.String() {
		return ""
	}
	return pod.Namespace + "/" + owner.Name
}

// Returned drops what Drain has recorded for DaemonsReady.
func (c *Client) Returned(ctx context.Context, name string) error {
	err := c.edit(ctx, name, func(node *corev1.Node) error {
		delete(node.Annotations, awaitedAnnotation)
		return nil
	})
	return nodeError("noting the return of", name, err)
}
