package kube

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Description is what kubeadm has stored of a cluster, in its own spelling.
type Description struct {
	Name       string `json:"clusterName"`
	Version    string `json:"kubernetesVersion"`
	Networking struct {
		PodSubnet     string `json:"podSubnet"`
		ServiceSubnet string `json:"serviceSubnet"`
	} `json:"networking"`
	Etcd struct {
		External *struct{} `json:"external"`
	} `json:"etcd"`
	KubeProxy bool `json:"-"`
}

// Describe reads kubeadm's settings.
func (c *Client) Describe(ctx context.Context) (Description, error) {
	var d Description
	stored, err := c.api.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{})
	if err == nil {
		err = yaml.Unmarshal([]byte(stored.Data["ClusterConfiguration"]), &d)
	}
	if err != nil {
		return d, fmt.Errorf("reading the ConfigMap kubeadm-config: %w", err)
	}
	if d.Etcd.External != nil {
		return d, errors.New("the cluster has an external etcd, and liveboot runs etcd on the controllers")
	}
	_, err = c.api.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if d.KubeProxy = err == nil; err != nil && !apierrors.IsNotFound(err) {
		return d, fmt.Errorf("looking for kube-proxy: %w", err)
	}
	return d, nil
}
