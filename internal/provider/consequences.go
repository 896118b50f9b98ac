package provider

import "github.com/hashicorp/terraform-plugin-framework/resource/schema"

// addConsequences ends each description with what changing the attribute does.
// The framework's kinds of attribute have no way in common to set one.
func addConsequences(attributes map[string]schema.Attribute, prefix string, sentences map[string]string) {
	for name, attribute := range attributes {
		about := attribute.GetMarkdownDescription()
		if sentence, ok := sentences[prefix+name]; ok {
			about += " " + sentence
		}
		switch a := attribute.(type) {
		case schema.StringAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.BoolAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.Int64Attribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.ListAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.SetAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.MapAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.ListNestedAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.MapNestedAttribute:
			a.MarkdownDescription = about
			attributes[name] = a
		case schema.SingleNestedAttribute:
			addConsequences(a.Attributes, prefix+name+".", sentences)
			a.MarkdownDescription = about
			attributes[name] = a
		}
	}
}
