package provider

import (
	"testing"
	"time"

	"filippo.io/age"

	"github.com/liveboot/terraform-provider-liveboot/internal/plan"
)

func TestAnUpgradeCanBeTakenBackOnlyUntilANodeHasIt(t *testing.T) {
	w := newWorkspace(t, "terraform")
	at := func(version string) {
		w.configure(clusterBlock(attrs{"kubernetes_version": `"` + version + `"`}), controller())
	}
	at("1.34.3")
	w.apply()
	w.expect("create lab", "provision n1")
	for version, reason := range map[string]string{"1.36.0": "no minor version may be skipped", "1.33.4": "an older minor version"} {
		at(version)
		w.fail("plan").has("Cannot change kubernetes_version of cluster lab", reason)
	}

	w.site.change(func() { w.site.failures["n1"] = failure{} })
	at("1.35.99")
	w.fail("apply", "-auto-approve").has("This update upgrades controller n1", "planned fault")
	w.site.change(func() { clear(w.site.failures) })
	at("1.34.3")
	w.apply().has("0 to add, 1 to change")
	w.expect("update n1")

	at("1.35.0")
	w.apply()
	at("1.34.3")
	w.fail("plan").has("Cannot change kubernetes_version of controller n1")
}

func TestCertificatesThatAreDueAreRenewedInPlace(t *testing.T) {
	w := newWorkspace(t, "terraform")
	w.configure(clusterBlock(), controller())
	w.apply()
	w.expect("create lab", "provision n1")
	observe := func(o plan.Report) { w.site.change(func() { w.site.observations["n1"] = o }) }
	expiry := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)

	observe(plan.Report{Status: plan.InSync, Readings: plan.Readings{CertificatesExpire: expiry}})
	w.apply().has("No changes")
	observe(plan.Report{Status: plan.Unreachable})
	w.apply()
	w.run("show").has(`certificates_expire = "2030-01-02T03:04:05Z"`)

	observe(plan.Report{Status: plan.Drifted, Drift: []string{"will be renewed"}, Readings: plan.Readings{CertificatesExpire: expiry}})
	w.apply().has(`"2030-01-02T03:04:05Z" -> (known after apply)`, "0 to add, 1 to change")
	w.expect("update n1")
}

func TestARestoreIsPermittedOnceByAnEdit(t *testing.T) {
	w := newWorkspace(t, "terraform")
	from := func(path string) { w.configure(clusterBlock(attrs{"restore_from": path})) }
	from(`"damaged.age"`)
	w.fail("plan").has("Cannot restore cluster lab", "it is damaged")
	from(`"sound.age"`)
	w.apply().has("This permits a restore")
	w.apply().has("[id=0123abcd]").lacks("This permits a restore")
	w.expect("permit a restore from sound.age")

	from("null")
	w.apply()
	w.expect("delete lab")
	from(`"damaged.age"`)
	w.fail("plan").has("it is damaged")
	from(`"sound.age"`)
	w.apply()
	w.expect("permit a restore from sound.age")
}

func TestTheBackupActionTakesOnlyPublicKeys(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	w := newWorkspace(t, "terraform")
	to := func(recipients string) {
		w.configure(clusterBlock(), "action \"liveboot_backup\" \"now\" {\n"+
			block("config", attrs{"cluster": "liveboot_cluster.main.spec", "path": `"lab.age"`, "recipients": recipients})+"}\n")
	}
	to(`["` + key.String() + `"]`)
	w.fail("validate").has("this is a secret key")
	to("[]")
	w.fail("validate").has("Invalid recipients")
	to(`["` + key.Recipient().String() + `"]`)
	w.apply()
	w.run("apply", "-auto-approve", "-invoke=action.liveboot_backup.now").has("saved lab.age")
	w.expect("create lab", "back up lab to lab.age for 1")
}
