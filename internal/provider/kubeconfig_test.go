package provider

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/cert"

	"github.com/liveboot/terraform-provider-liveboot/internal/cluster"
	"github.com/liveboot/terraform-provider-liveboot/internal/cluster/clustertest"
	"github.com/liveboot/terraform-provider-liveboot/internal/kube"
	"github.com/liveboot/terraform-provider-liveboot/internal/notice"
	"github.com/liveboot/terraform-provider-liveboot/internal/site"
	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// cannedKubeconfigs is for the tests that have no API server.
type cannedKubeconfigs struct{}

func (cannedKubeconfigs) StoredKubeconfig(_ context.Context, c spec.Cluster) (cluster.Kubeconfig, error) {
	return cluster.Kubeconfig{Credentials: kube.Credentials{
		Host: "https://" + c.Endpoint.String(), CACertificate: "ca", ClientCertificate: "certificate",
		ClientKey: adminKey, Kubeconfig: "client-key-data: " + adminKey,
	}}, nil
}

func (k cannedKubeconfigs) RunKubeconfig(ctx context.Context, c spec.Cluster, _ time.Duration) (cluster.Kubeconfig, error) {
	return k.StoredKubeconfig(ctx, c)
}

func (cannedKubeconfigs) RevokeKubeconfigs(context.Context, spec.Cluster) ([]notice.Warning, error) {
	return nil, nil
}

func (cannedKubeconfigs) RevocationHolds(context.Context, spec.Cluster) (bool, error) {
	return true, nil
}

// accessBench is a workspace whose kubeconfigs are for a real API server.
type accessBench struct {
	*workspace
	rack *clustertest.Rack
}

func accessCluster(version string) string {
	return clusterBlock(attrs{"endpoint": `"k8s.invalid"`, "controller_addresses": `["` + strings.Join(clustertest.Addresses, `", "`) + `"]`, "kubeconfig_version": version}) +
		block(`output "id"`, attrs{"value": "liveboot_cluster.main.id"})
}

func newAccessBench(t *testing.T, program string, rack *clustertest.Rack) accessBench {
	rack.Reset(t)
	b := accessBench{newWorkspace(t, program), rack}
	b.configure(accessCluster(""))
	b.set(clustertest.State{}).apply()
	rack.Join(t, b.output("id"), false)
	return b
}

// set also drops the connections, as the end of a run does.
func (b accessBench) set(state clustertest.State) accessBench {
	b.rack.Set(state)
	b.site.Kubeconfigs = site.On(b.rack, site.Config{Boot: b.rack.Boot}).Clusters
	return b
}

func (b accessBench) output(name string) string {
	var state struct {
		Outputs map[string]struct{ Value string }
	}
	if err := json.Unmarshal([]byte(b.read("terraform.tfstate")), &state); err != nil {
		b.t.Fatal(err)
	}
	return state.Outputs[name].Value
}

// declare has a data source that Terraform leaves to the apply when the cluster changes, and one that it reads in the plan.
func (b accessBench) declare(version, lifetime string) {
	b.configure(accessCluster(version), block("locals", attrs{"spec": "liveboot_cluster.main.spec"}),
		block(`data "liveboot_kubeconfig" "late"`, attrs{"cluster": "liveboot_cluster.main.spec"}),
		block(`data "liveboot_kubeconfig" "early"`, attrs{"cluster": "local.spec"}),
		block(`output "late"`, attrs{"value": "data.liveboot_kubeconfig.late.kubeconfig", "sensitive": "true"}),
		block(`output "early"`, attrs{"value": "data.liveboot_kubeconfig.early.kubeconfig", "sensitive": "true"}),
		block(`ephemeral "liveboot_kubeconfig" "run"`, attrs{"cluster": "liveboot_cluster.main.spec", "lifetime": lifetime}), `
		resource "terraform_data" "user" {
		  triggers_replace = "`+version+`"
		  provisioner "local-exec" {
		    command     = "printenv CONFIG >run.conf && printenv CERTIFICATE >run.crt && printenv KEY >run.key"
		    environment = {
		      CONFIG      = ephemeral.liveboot_kubeconfig.run.kubeconfig
		      CERTIFICATE = ephemeral.liveboot_kubeconfig.run.client_certificate
		      KEY         = ephemeral.liveboot_kubeconfig.run.client_key
		    }
		  }
		}`)
}

func (b accessBench) handedOut() []string {
	return []string{b.output("late"), b.output("early"), b.read("run.conf")}
}

func (b accessBench) work(want bool, kubeconfigs []string) {
	b.t.Helper()
	for i, kubeconfig := range kubeconfigs {
		if err := b.rack.Try(b.t, kubeconfig); want && err != nil || !want && !apierrors.IsForbidden(err) {
			b.t.Errorf("kubeconfig %d got %v", i, err)
		}
	}
}

func (b accessBench) runLasts(lifetime time.Duration) {
	b.t.Helper()
	certificates, err := cert.ParseCertsPEM([]byte(b.read("run.crt")))
	if err != nil {
		b.t.Fatal(err)
	}
	if left := time.Until(certificates[0].NotAfter); left > lifetime || left < lifetime/2 {
		b.t.Errorf("the ephemeral certificate has %v left, want %v", left, lifetime)
	}
}

// The cases share one API server, which takes seconds to start.
func TestKubeconfigsWithAPIServer(t *testing.T) {
	rack := clustertest.Start(t)
	t.Run("every plan is empty", func(t *testing.T) { testStablePlans(newAccessBench(t, "terraform", rack)) })
	for _, program := range []string{"terraform", "tofu"} {
		t.Run("one edit revokes, with "+program, func(t *testing.T) { testRevokingEdit(newAccessBench(t, program, rack)) })
	}
	t.Run("the version is raised before there are controllers", func(t *testing.T) {
		rack.Reset(t)
		b := accessBench{newWorkspace(t, "terraform"), rack}.set(clustertest.State{})
		b.configure(accessCluster("1"))
		b.apply()
		b.configure(accessCluster("2"))
		b.run("apply", "-auto-approve").has("the revocation waits for a controller")
		b.run("plan", "-detailed-exitcode")
	})
}

func testStablePlans(b accessBench) {
	b.declare("", `"8d"`)
	b.fail("validate").has("from 1m to 7d")
	b.declare("", "")
	log := filepath.Join(b.t.TempDir(), "log")
	b.env = append(b.env, "TF_LOG=TRACE", "TF_LOG_PATH="+log)
	b.apply()
	b.env = b.env[:len(b.env)-2]
	b.work(true, b.handedOut())
	b.runLasts(12 * time.Hour)
	logged, err := os.ReadFile(log)
	if err != nil {
		b.t.Fatal(err)
	}
	key := b.read("run.key")
	output{b.t, b.read("terraform.tfstate") + string(logged)}.lacks(strings.Split(key, "\n")[1], base64.StdEncoding.EncodeToString([]byte(key[:120])))

	b.rack.Renew(b.t)
	for _, address := range clustertest.Addresses {
		b.set(clustertest.State{Only: address}).run("plan", "-detailed-exitcode").lacks("Warning: Cluster")
	}
	b.set(clustertest.State{APIDown: true}).run("plan", "-detailed-exitcode").has("cannot be checked")
}

func testRevokingEdit(b accessBench) {
	b.declare("", "")
	b.apply()
	old := b.handedOut()

	b.declare("1", `"2h"`)
	b.run("plan", "-out=saved.tfplan")
	b.work(true, old)
	b.set(clustertest.State{APIDown: true}).fail("apply", "saved.tfplan").has("Cannot revoke the kubeconfigs of cluster lab")
	b.set(clustertest.State{}).apply()
	b.work(false, old)
	current := b.handedOut()
	b.work(true, current)
	b.runLasts(2 * time.Hour)
	b.run("plan", "-detailed-exitcode").lacks("Warning: Cluster")

	b.declare("", "")
	b.fail("plan").has("can only rise")
	b.work(false, old)

	b.declare("1", "")
	b.rack.Restore(b.t, "0")
	b.run("plan").has("revoked kubeconfigs may work again")
	// OpenTofu 1.11 fails a refresh-only plan that has an ephemeral resource.
	b.run("apply", "-refresh-only", "-auto-approve", "-target=liveboot_cluster.main")
	b.set(clustertest.State{APIDown: true}).run("plan", "-detailed-exitcode")
	b.set(clustertest.State{}).apply().has("+ kubeconfig_version = 1")
	b.work(false, old)
	b.work(true, current)
	b.run("plan", "-detailed-exitcode").lacks("Warning: Cluster")
}
