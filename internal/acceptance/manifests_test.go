//go:build linux

package acceptance

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/liveboot/terraform-provider-liveboot/internal/lab"
)

func TestAccManifests(t *testing.T) {
	const password = "canary-of-the-shop"
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	s := newScenario(t, "terraform", lab.Machines("c1", "w1"))
	s.Env = append(s.Env, "TF_VAR_password="+password)
	s.use("manifests.tf")
	s.use("shop.yaml")
	s.must(os.WriteFile(s.path("pod-network.yaml"), []byte(lab.PodNetwork), 0o600))
	s.must(os.WriteFile(s.path("shop-extra.yaml"), []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}"), 0o600))
	inShop := func(args ...string) string {
		s.Helper()
		return s.kubectl(append([]string{"--namespace=shop"}, args...)...)
	}

	s.stage("one apply gives Ready nodes and a running Deployment", func() {
		s.apply()
		s.must(os.WriteFile(s.path("kubeconfig"), []byte(s.on("c1", "cat /etc/kubernetes/admin.conf")), 0o600))
		for _, name := range []string{"c1", "w1"} {
			if node := s.node(name); !isServing(node) {
				s.Errorf("%s is not Ready: %v", name, node.Status.Conditions)
			}
		}
		s.equal("the ready replicas", inShop("get", "deployment/web", "-o", "jsonpath={.status.readyReplicas}"), "1")
		s.planIsEmpty()
	})

	s.stage("a hand edit is mended, a dropped object pruned and a foreign one left", func() {
		inShop("scale", "deployment/web", "--replicas=0")
		inShop("patch", "secret/login", "--patch", `{"stringData": {"password": "other"}}`)
		inShop("create", "configmap", "foreign")
		s.must(os.Remove(s.path("shop-extra.yaml")))
		output := s.apply()
		s.mentions(output, "Deployment shop/web was changed", "Secret shop/login was changed", "0 added, 1 changed, 0 destroyed")
		s.equal("the ready replicas", inShop("get", "deployment/web", "-o", "jsonpath={.status.readyReplicas}"), "1")
		s.equal("the password", inShop("get", "secret/login", "-o", "jsonpath={.data.password}"), encoded)
		s.equal("the ConfigMaps", inShop("get", "configmap", "extra", "foreign", "--ignore-not-found", "-o", "name"), "configmap/foreign")
		s.planIsEmpty()
		for _, text := range []string{output, s.read(s.path("terraform.tfstate")), s.read(s.path("terraform.log"))} {
			if strings.Contains(text, password) || strings.Contains(text, encoded) {
				s.Error("the password is in the output, the state or the log")
			}
		}
	})

	s.stage("the whole configuration is destroyed", func() {
		s.mentions(s.succeed("destroy", "-auto-approve"), "Namespace shop is no longer managed")
		s.isRetired("w1", 0)
	})
}
