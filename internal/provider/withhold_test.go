package provider

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestAMessageKeepsAllButItsValues(t *testing.T) {
	for message, want := range map[string]string{
		`"a; \"b\"" is not a mode; write it like "0644"`:       `the value is not a mode; write it like "0644"`,
		"\"a\" is bad; fix it\nit has kind \"b\" and \"c\"":    "the value is bad; fix it\nit has kind (not shown) and (not shown)",
		"the node's anchor 'a b' isn't `c`, like [{v: \"2\"}]": "the node's anchor (not shown) isn't (not shown), like [{v: \"2\"}]",
		`the key "a" is there twice, and "" holds ".."`:        `the key "a" is there twice, and "" holds ".."`,
		`path "etc" is not "!@#$%"`:                            `path "etc" is not (not shown)`,
	} {
		if got := withholdValues(message, path.Root("files").AtMapKey("etc")); got != want {
			t.Errorf("%s became %s, want %s", message, got, want)
		}
	}
}

// plantings returns each way to put value in an attribute that takes text, however deep that lies.
func plantings(attributes []*tfprotov6.SchemaAttribute, value string) (all []attrs) {
	for _, a := range attributes {
		var expressions []string
		switch {
		case !a.Optional && !a.Required:
		case a.NestedType != nil:
			form := map[tfprotov6.SchemaObjectNestingMode]string{
				tfprotov6.SchemaObjectNestingModeSingle: "%s", tfprotov6.SchemaObjectNestingModeList: "[%s]",
				tfprotov6.SchemaObjectNestingModeSet: "[%s]", tfprotov6.SchemaObjectNestingModeMap: "{ a = %s }",
			}[a.NestedType.Nesting]
			for _, inner := range plantings(a.NestedType.Attributes, value) {
				expressions = append(expressions, fmt.Sprintf(form, block("", requiredAmong(a.NestedType.Attributes, value), inner)))
			}
		case a.Type.Is(tftypes.String):
			expressions = []string{value}
		case a.Type.Equal(tftypes.List{ElementType: tftypes.String}), a.Type.Equal(tftypes.Set{ElementType: tftypes.String}):
			expressions = []string{"[" + value + "]"}
		case a.Type.Equal(tftypes.Map{ElementType: tftypes.String}):
			expressions = []string{"{ a = " + value + " }"}
		}
		for _, expression := range expressions {
			all = append(all, attrs{a.Name: strings.TrimSpace(expression)})
		}
	}
	return all
}

func requiredAmong(attributes []*tfprotov6.SchemaAttribute, value string) attrs {
	required := attrs{}
	for _, planted := range plantings(slices.DeleteFunc(slices.Clone(attributes), func(a *tfprotov6.SchemaAttribute) bool { return !a.Required }), value) {
		maps.Copy(required, planted)
	}
	return required
}

// misplaced are secrets in the wrong attribute, or in a document with a mistake.
var misplaced = []string{
	"Canary's \"pass\"; word!", "canary_", "*canary", "a=canary!:NoSchedule", "canary://canary:canary/canary", "https://u:canary@example.com/", ".a[canary]",
	"kind: canary\napiVersion: canary", "kind: KubeletConfiguration\napiVersion: canary", "a: *canary", "a: !!int canary", "a: 'canary", "a = canary",
	"apiVersion: v1\nkind: Pod\nspec: {containers: canary}",
	`{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "canary", "contents": {"source": "canary://%canary", "verification": {"hash": "canary"}}}]}}`,
	`{"ignition": {"version": "3.4.0"}, "systemd": {"units": [{"name": "a.service", "contents": "[Service] canary\ncanary"}]}}`,
}

func TestNoErrorRepeatsARefusedValue(t *testing.T) {
	schemas, err := newRecorder().provider().server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for i, text := range misplaced {
		value := fmt.Sprintf("local.s%d", i)
		files = append(files, block("locals", attrs{fmt.Sprint("s", i): "sensitive(" + strconv.Quote(text) + ")"}))
		for _, planted := range plantings(schemas.Provider.Block.Attributes, value) {
			alias := fmt.Sprint("p", len(files))
			files = append(files, block(`provider "liveboot"`, attrs{"alias": strconv.Quote(alias)}, planted)+
				block(`data "liveboot_user_data" "`+alias+`"`, attrs{"provider": "liveboot." + alias, "cluster": value}))
		}
		for keyword, kind := range map[string]map[string]*tfprotov6.Schema{
			"resource": schemas.ResourceSchemas, "data": schemas.DataSourceSchemas, "ephemeral": schemas.EphemeralResourceSchemas,
		} {
			for name, schema := range kind {
				// Attributes are judged one by one, so a block can try one planting of each.
				var blocks []attrs
				for _, planted := range plantings(schema.Block.Attributes, value) {
					for attribute, expression := range planted {
						free := slices.IndexFunc(blocks, func(b attrs) bool { return b[attribute] == "" })
						if free < 0 {
							free, blocks = len(blocks), append(blocks, attrs{})
						}
						blocks[free][attribute] = expression
					}
				}
				for _, planted := range blocks {
					files = append(files, block(fmt.Sprintf(`%s %q "b%d"`, keyword, name, len(files)), requiredAmong(schema.Block.Attributes, value), planted))
				}
			}
		}
	}
	withBothPrograms(t, func(t *testing.T, w *workspace) {
		// Terraform parses a whole file again for each error in it.
		for i, content := range files {
			w.write(fmt.Sprint(i, ".tf"), content)
		}
		var result struct {
			Diagnostics []struct{ Summary, Detail string }
		}
		// Warnings about the CLI's own settings come first, as text.
		_, report, _ := strings.Cut(w.printed(false, "validate", "-json"), "{")
		if err := json.Unmarshal([]byte("{"+report), &result); err != nil {
			t.Fatal(err)
		}
		leaks, summaries := map[string]bool{}, map[string]bool{}
		for _, d := range result.Diagnostics {
			summaries[d.Summary] = true
			if text := d.Summary + ": " + d.Detail; regexp.MustCompile(`(?i)canary`).MatchString(text) {
				leaks[text] = true
			}
		}
		for _, text := range slices.Sorted(maps.Keys(leaks)) {
			t.Error(text)
		}
		for _, p := range []string{"puppet.values", "kubeadm_patches[0]", "ignition_snippets[0]", "node_taints", `pools["a"].node_labels["a"]`, "lifetime", "role", "boot_server.address"} {
			if !summaries["Invalid "+p] {
				t.Errorf("%s was not refused, among %q", p, slices.Sorted(maps.Keys(summaries)))
			}
		}
	})
}

// A spec that comes through remote state has lost its own mark.
func TestEveryClusterThatAPlanCanPrintIsSensitive(t *testing.T) {
	schemas, err := newRecorder().provider().server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []map[string]*tfprotov6.Schema{schemas.ResourceSchemas, schemas.DataSourceSchemas} {
		for name, schema := range kind {
			for _, a := range schema.Block.Attributes {
				if a.Name == "cluster" && !a.Sensitive {
					t.Errorf("%s.cluster is not sensitive", name)
				}
			}
		}
	}
}
