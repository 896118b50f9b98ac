package provider

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

var namesADefault = regexp.MustCompile(`Default: |^Required\. |Without one|required with`)

// The reference is generated from these descriptions.
func TestEveryAttributeHasItsMeaningAndDefault(t *testing.T) {
	schemas, err := newRecorder().provider().server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	checkDescriptions(t, "provider", schemas.Provider.Block.Attributes)
	for _, kind := range []map[string]*tfprotov6.Schema{schemas.ResourceSchemas, schemas.DataSourceSchemas, schemas.EphemeralResourceSchemas, schemas.ListResourceSchemas} {
		for name, schema := range kind {
			checkDescriptions(t, name, schema.Block.Attributes)
		}
	}
	for name, action := range schemas.ActionSchemas {
		checkDescriptions(t, name, action.Schema.Block.Attributes)
	}
}

// checkDescriptions lets a parent have its children's defaults.
func checkDescriptions(t *testing.T, parent string, attributes []*tfprotov6.SchemaAttribute) {
	t.Helper()
	for _, a := range attributes {
		name, said := parent+"."+a.Name, a.Description
		if !strings.HasSuffix(said, ".") {
			t.Errorf("%s has no whole description: %q", name, said)
		}
		if a.Optional && a.NestedType == nil && !namesADefault.MatchString(said) {
			t.Errorf("%s names no default: %q", name, said)
		}
		if a.NestedType != nil {
			checkDescriptions(t, name, a.NestedType.Attributes)
		}
	}
}

func TestEveryAttributeHasARowThatSaysWhatChangingItDoes(t *testing.T) {
	schemas, err := newRecorder().provider().server().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	kinds := map[string]spec.Resource{
		"liveboot_cluster": spec.ClusterResource, "liveboot_controller": spec.ControllerResource,
		"liveboot_worker": spec.WorkerResource, "liveboot_ssh_worker": spec.SSHWorkerResource,
	}
	// No edit of manifests does anything to a node.
	delete(schemas.ResourceSchemas, "liveboot_manifests")
	for resource, schema := range schemas.ResourceSchemas {
		rows := spec.Consequences(kinds[resource])
		var walk func(prefix string, attributes []*tfprotov6.SchemaAttribute)
		walk = func(prefix string, attributes []*tfprotov6.SchemaAttribute) {
			for _, a := range attributes {
				sentence, hasRow := rows[prefix+a.Name]
				delete(rows, prefix+a.Name)
				switch {
				case hasRow && !strings.HasSuffix(a.Description, ". "+sentence):
					t.Errorf("%s.%s%s does not end with %q: %q", resource, prefix, a.Name, sentence, a.Description)
				case hasRow, !a.Optional && !a.Required:
				case a.NestedType != nil:
					walk(prefix+a.Name+".", a.NestedType.Attributes)
				default:
					t.Errorf("%s.%s%s has no row in spec/attributes.go", resource, prefix, a.Name)
				}
			}
		}
		walk("", schema.Block.Attributes)
		for name := range rows {
			t.Errorf("%s has no attribute for the row %s", resource, name)
		}
	}
}
