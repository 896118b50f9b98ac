package provider

import (
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/liveboot/terraform-provider-liveboot/internal/spec"
)

// This file has state read, and not validated again. What an earlier release
// accepted is on the machines, and must still be refreshed, edited and destroyed.

// newReader returns a decoder that refuses no value.
func newReader(diags *diag.Diagnostics) *decoder {
	d := newDecoder(diags)
	d.accepts = true
	return d
}

// suitedTo returns a reader if the source is a state, and otherwise d.
func (d *decoder) suitedTo(from source) *decoder {
	if _, stored := from.(tfsdk.State); stored {
		return newReader(d.diags)
	}
	return d
}

// parsed has a reader take the normal form of a value that its parser refuses,
// or else the text as it is.
func parsed[T any](d *decoder, text string, parse func(string) (T, error)) (T, error) {
	value, err := parse(text)
	if err == nil || !d.accepts {
		return value, err
	}
	if v := reflect.ValueOf(&value).Elem(); v.Kind() == reflect.String && v.IsZero() {
		v.SetString(text)
	}
	return value, nil
}

// clusterSpec is the one thing that a reader can refuse, since nothing may be
// done to a cluster that it does not understand.
func (d *decoder) clusterSpec(p path.Path, v types.String, into *spec.Cluster) bool {
	if d.accepts {
		return required(newDecoder(d.diags), p, v, spec.ReadCluster, into)
	}
	return required(d, p, v, spec.DecodeCluster, into)
}
