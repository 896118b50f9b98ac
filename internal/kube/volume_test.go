package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func testLocalVolumes(t *testing.T, p *controlPlane) {
	volumes, err := p.LocalVolumes(t.Context())
	check(t, err)
	same(t, volumes, nil)

	for _, name := range []string{"left", "right"} {
		p.addNode(t, name, corev1.ConditionTrue)
		p.meddle(t, name, func(node *corev1.Node) { node.Labels["side"] = name })
	}
	add := func(name, claim string, source corev1.PersistentVolumeSource, sides ...string) {
		pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, PersistentVolumeSource: source,
		}}
		if claim != "" {
			pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "default", Name: claim}
		}
		if sides != nil {
			pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "side", Operator: corev1.NodeSelectorOpIn, Values: sides}},
			}}}}
		}
		_, err := p.api.CoreV1().PersistentVolumes().Create(t.Context(), pv, metav1.CreateOptions{})
		check(t, err)
	}
	hostPath := corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/data//a/"}}
	add("a-pinned", "", corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/a"}}, "left")
	add("b-used", "db", hostPath, "left", "right")
	add("c-unused", "other", hostPath, "left", "right")
	add("d-orphan", "", hostPath, "gone")
	add("e-remote", "", corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nfs.invalid", Path: "/a"}})
	add("f-anywhere", "db", hostPath)
	for name, node := range map[string]string{"db-0": "right", "db-pending": ""} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec(node)}
		pod.Spec.Volumes[0].PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "db"}
		_, err := p.api.CoreV1().Pods("default").Create(t.Context(), pod, metav1.CreateOptions{})
		check(t, err)
	}
	nodes, err := p.Nodes(t.Context())
	check(t, err)
	var others []string
	for _, n := range nodes {
		if n.Name != "right" {
			others = append(others, n.Name)
		}
	}

	volumes, err = p.LocalVolumes(t.Context())
	check(t, err)
	same(t, volumes, []LocalVolume{
		{Name: "a-pinned", Path: "/mnt/a", On: []string{"left"}},
		{Name: "b-used", Claim: "default/db", Path: "/data/a", On: []string{"right"}, MaybeOn: []string{"left"}},
		{Name: "c-unused", Claim: "default/other", Path: "/data/a", MaybeOn: []string{"left", "right"}},
		{Name: "d-orphan", Path: "/data/a"},
		{Name: "f-anywhere", Claim: "default/db", Path: "/data/a", On: []string{"right"}, MaybeOn: others},
	})
}
