package provider

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
)

// Terraform does not tell a provider which values are sensitive, and prints a
// diagnostic as it is. So none repeats a value: it says where the value is.

var (
	// messagePart matches a quotation, with the word before it, or else the
	// advice that ends a line. That has examples, which are the provider's own.
	messagePart = regexp.MustCompile(`(?m)(^|\w+ )?("(?:[^"\\\n]|\\.)*"|\B'[^'\n]*'\B|` + "`[^`\n]*`" + `)|(?:; |, like ).*`)
	// aName comes before a key of a document, which is no value.
	aName = regexp.MustCompile(`^(key|field|setting|plugin) $`)
	// aSign is a quotation that can give nothing away, such as "" or '{'.
	aSign = regexp.MustCompile(`^.[[:punct:] ]{0,2}.$`)
)

// withholdValues takes the quoted values out of a message about the attribute at p.
func withholdValues(message string, p path.Path) string {
	var shown strings.Builder
	done := 0
	for _, at := range messagePart.FindAllStringSubmatchIndex(message, -1) {
		start, end := at[4], at[5]
		if start < 0 {
			continue
		}
		before, quotation := message[at[0]:start], message[start:end]
		if aName.MatchString(before) || aSign.MatchString(quotation) || strings.Contains(shownPath(p), "["+quotation+"]") {
			continue
		}
		shown.WriteString(message[done:start])
		if start == 0 || message[start-1] == '\n' {
			shown.WriteString("the value")
		} else {
			shown.WriteString("(not shown)")
		}
		done = end
	}
	return shown.String() + message[done:]
}

// shownPath stops at a set, since the path of an element is its value.
func shownPath(p path.Path) string {
	shown, _, _ := strings.Cut(p.String(), "[Value(")
	return shown
}

// oneOf stands in for the framework's validator, which quotes what it refuses.
type oneOf []string

func (o oneOf) Description(context.Context) string {
	return "the value must be one of " + strings.Join(o, ", ")
}

func (o oneOf) MarkdownDescription(ctx context.Context) string { return o.Description(ctx) }

func (o oneOf) ValidateString(ctx context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if v := req.ConfigValue; !v.IsNull() && !v.IsUnknown() && !slices.Contains(o, v.ValueString()) {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+req.Path.String(), o.Description(ctx))
	}
}
