// Package acceptance holds the lab scenarios: the built provider, under the real
// Terraform and OpenTofu, against an emulated rack. make testacc runs them.
package acceptance
