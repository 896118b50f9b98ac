terraform {
  required_providers {
    liveboot = { source = "liveboot/liveboot" }
  }
}

provider "liveboot" {
  ssh = { private_key = file("id_ed25519") }
}

resource "liveboot_cluster" "main" {
  name                 = var.cluster.name
  endpoint             = var.cluster.endpoint
  controller_addresses = [for c in var.controllers : c.address]
  kubernetes_version   = var.cluster.kubernetes_version
  os_version           = var.cluster.os_version
  ssh_authorized_keys  = [var.cluster.authorized_key]

  # The default has ranges for only 256 nodes.
  pod_cidr = "10.240.0.0/12"
}

resource "liveboot_controller" "controllers" {
  for_each = var.controllers

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = each.value.bmc, fingerprint = var.cluster.bmc_fingerprint }
}

resource "liveboot_worker" "workers" {
  for_each   = var.workers
  depends_on = [liveboot_controller.controllers]

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = each.value.bmc, fingerprint = var.cluster.bmc_fingerprint }
}
