package provider

import "testing"

func TestAnEditSaysWhatChangesAndWhatThatCosts(t *testing.T) {
	withBothPrograms(t, func(_ *testing.T, w *workspace) {
		edit := func(cluster, n2 attrs) output {
			w.configure(clusterBlock(cluster), controller(), worker(2, n2), worker(3, attrs{"os_version": `"4593.2.5"`}), sshWorker())
			return w.run("plan")
		}
		edit(nil, nil).lacks("This update")
		w.apply()
		edit(nil, nil).lacks("This update")

		edit(attrs{"max_unavailable": "2"}, attrs{"node_labels": `{ a = "b" }`}).
			has("changes max_unavailable in place", "2 more similar warnings", "changes max_unavailable, node_labels in place", "That takes no drain").
			lacks("kubelet", "control plane")
		edit(attrs{"kubeadm_patches": `["kind: KubeletConfiguration\nmaxPods: 50"]`}, nil).
			has("kubeadm_patches in place, and may restart the control plane", "kubeadm_patches in place, and restarts the kubelet, which may evict pods").lacks("Pods keep running")
		edit(attrs{"kubeadm_patches": `["kind: ClusterConfiguration\nimageRepository: example.com"]`}, nil).
			has("may restart the control plane").lacks("restarts the kubelet")
		edit(attrs{"extensions": `{ tool = "1.0" }`}, nil).has("changes extensions in place", "keeps its old program")
		edit(attrs{"os_version": `"4593.2.6"`}, attrs{"node_labels": `{ a = "b" }`}).
			has("reboots worker n2", "changes node_labels in place", "only records the cluster's os_version")
		edit(attrs{"kubernetes_version": `"1.34.4"`}, nil).has("upgrades worker n2", "keeps its packages").lacks("restarts the kubelet", "more similar warning")
	})
}
