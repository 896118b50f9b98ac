package provider

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// A decoder turns Terraform's values into plain ones, and reports every
// problem against its attribute.
//
// It leaves a destination alone if the value for it is unknown or invalid. So
// decoding a plan over the prior state yields just the changes that are certain.
type decoder struct {
	diags *diag.Diagnostics
	// unknown and invalid hold the names of top-level attributes.
	unknown, invalid map[string]bool
	// accepts is set for a reader, which takes values that are invalid too.
	accepts bool
}

func newDecoder(diags *diag.Diagnostics) *decoder {
	return &decoder{diags: diags, unknown: map[string]bool{}, invalid: map[string]bool{}}
}

// A source is a configuration, a plan or a state.
type source interface {
	Get(ctx context.Context, target any) diag.Diagnostics
}

func load[T any](ctx context.Context, from source, diags *diag.Diagnostics) (model T, ok bool) {
	problems := from.Get(ctx, &model)
	diags.Append(problems...)
	return model, !problems.HasError()
}

func topLevel(p path.Path) string { return p.Steps()[0].String() }

// known reports whether v is known, which a null is.
func (d *decoder) known(p path.Path, v attr.Value) bool {
	if v.IsUnknown() {
		d.unknown[topLevel(p)] = true
	}
	return !v.IsUnknown()
}

// check reports err, if there is one, and returns whether the value may be used.
func (d *decoder) check(p path.Path, err error) bool {
	if err == nil || d.accepts {
		return true
	}
	d.invalid[topLevel(p)] = true
	d.diags.AddAttributeError(p, "Invalid "+shownPath(p), withholdValues(err.Error(), p))
	return false
}

// has reports whether these top-level attributes were decoded in full.
func (d *decoder) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return d.unknown[name] || d.invalid[name] })
}

// unknownAmong returns those of the names that have an unknown value.
func (d *decoder) unknownAmong(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !d.unknown[name] })
}

// present reports whether a required attribute has a value. The framework has
// its own error for one that is null.
func (d *decoder) present(p path.Path, v attr.Value) bool {
	if v.IsNull() {
		d.invalid[topLevel(p)] = true
	}
	return !v.IsNull() && d.known(p, v)
}

// element reports whether an element of a collection has a value.
func (d *decoder) element(p path.Path, v attr.Value) bool {
	if v.IsNull() {
		d.check(p, errors.New("the value is null; give one, or leave the element out"))
		return false
	}
	return d.known(p, v)
}

func (d *decoder) flag(p path.Path, v types.Bool, fallback bool, into *bool) {
	switch {
	case v.IsNull():
		*into = fallback
	case d.known(p, v):
		*into = v.ValueBool()
	}
}

func (d *decoder) number(p path.Path, v types.Int64, fallback int, check func(int) error, into *int) {
	switch value := int(v.ValueInt64()); {
	case v.IsNull():
		*into = fallback
	case d.known(p, v) && d.check(p, check(value)):
		*into = value
	}
}

// object unpacks a nested object. One that is null has null attributes.
func object[T any](ctx context.Context, d *decoder, p path.Path, v types.Object) (model T, known bool) {
	if !d.known(p, v) {
		return model, false
	}
	d.diags.Append(v.As(ctx, &model, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true})...)
	return model, true
}

func verbatim(s string) (string, error) { return s, nil }

// oneLine drops what file() brings with a password or a path. Spaces may be part of either.
func oneLine(s string) (string, error) {
	line, rest, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(s, "\ufeff"), "\r", "\n"), "\n")
	if strings.TrimSpace(rest) != "" {
		return line, errors.New("the value has more than one line; give only the one that is meant")
	}
	return line, nil
}

func required[T any](d *decoder, p path.Path, v types.String, parse func(string) (T, error), into *T) bool {
	if !d.present(p, v) {
		return false
	}
	value, err := parsed(d, v.ValueString(), parse)
	if d.check(p, err) {
		*into = value
	}
	return err == nil
}

// unset is true of null, and of the blank text that an empty cell of a table gives.
func unset(v types.String) bool { return !v.IsUnknown() && strings.TrimSpace(v.ValueString()) == "" }

// optional gives the zero value for one that is unset.
func optional[T any](d *decoder, p path.Path, v types.String, parse func(string) (T, error), into *T) bool {
	if unset(v) {
		var zero T
		*into = zero
		return true
	}
	return required(d, p, v, parse, into)
}

// mandatory decodes an attribute that each object in a map must have. The schema
// cannot mark it required: the framework would refuse an object that is unknown.
func mandatory(d *decoder, p path.Path, v types.String, parse func(string) (string, error), into *string) {
	if v.IsNull() {
		d.check(p, errors.New("this attribute is required; give it a value"))
	}
	required(d, p, v, parse, into)
}

// orDefault is needed because the framework fills defaults into plans only.
func orDefault(v types.String, fallback string) types.String {
	if unset(v) {
		return types.StringValue(fallback)
	}
	return v
}

type collection interface {
	attr.Value
	Elements() []attr.Value
}

// sequence decodes a list or a set of strings. The parser of one element puts
// a problem against that element, even if others are unknown; the parser of
// all gives the result.
func sequence[E, T any](d *decoder, p path.Path, v collection, one func(string) (E, error), all func([]string) (T, error), into *T) {
	if !d.known(p, v) {
		return
	}
	_, isSet := v.(types.Set)
	var texts []string
	for i, element := range v.Elements() {
		at := p.AtListIndex(i)
		if isSet {
			at = p.AtSetValue(element)
		}
		var value E
		if text, ok := element.(types.String); ok && d.element(at, text) && required(d, at, text, one, &value) {
			texts = append(texts, text.ValueString())
		}
	}
	if len(texts) < len(v.Elements()) {
		return
	}
	if value, err := all(texts); d.check(p, err) {
		*into = value
	}
}

// variadic decodes a list whose parser takes any number of texts.
func variadic[T any](d *decoder, p path.Path, v types.List, parse func(...string) (T, error), into *T) {
	sequence(d, p, v,
		func(text string) (T, error) { return parse(text) },
		func(texts []string) (T, error) { return parse(texts...) }, into)
}

// counted decodes a list whose only rule as a whole is a limit on its length.
func counted(d *decoder, p path.Path, v types.List, what string, limit int, parse func(string) (string, error), into *[]string) {
	d.check(p, spec.CheckCount(what, len(v.Elements()), limit))
	sequence(d, p, v, parse, func(texts []string) (values []string, err error) {
		for _, text := range texts {
			value, err := parsed(d, text, parse)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, nil
	}, into)
}

// entries yields a map's elements by key, so that problems keep their order.
func entries[V attr.Value](d *decoder, p path.Path, v types.Map) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		if !d.known(p, v) {
			return
		}
		elements := v.Elements()
		for _, key := range slices.Sorted(maps.Keys(elements)) {
			if element, ok := elements[key].(V); ok && !yield(key, element) {
				return
			}
		}
	}
}

// dictionary decodes a map of strings. Keys that differ only in spelling collide.
func dictionary(d *decoder, p path.Path, v types.Map, parseKey, parseValue func(string) (string, error), into *map[string]string) {
	result := map[string]string{}
	seen := map[string]bool{}
	for spelling, element := range entries[types.String](d, p, v) {
		at := p.AtMapKey(spelling)
		key, err := parsed(d, spelling, parseKey)
		if err == nil && seen[key] {
			err = errors.New("another key is a different spelling of this one; keep one of them")
		}
		seen[key] = true
		keyOK := d.check(at, err)
		var value string
		if d.element(at, element) && required(d, at, element, parseValue, &value) && keyOK {
			result[key] = value
		}
	}
	switch {
	case v.IsUnknown() || len(result) < len(v.Elements()):
	case len(result) == 0:
		*into = nil
	default:
		*into = result
	}
}
