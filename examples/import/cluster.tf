# The cluster that main.tf imports, declared as it was built.

terraform {
  required_providers {
    liveboot = { source = "liveboot/liveboot" }
  }
}

locals {
  controllers = {
    cp1 = { mac = "52:54:00:00:00:11", address = "192.0.2.11", bmc = "198.51.100.11" }
  }
  workers = {
    w1 = { mac = "52:54:00:00:00:21", address = "192.0.2.21", bmc = "198.51.100.21" }
  }
}

provider "liveboot" {}

resource "liveboot_cluster" "main" {
  name                 = "lab"
  endpoint             = "k8s.example.com"
  controller_addresses = [for c in local.controllers : c.address]
  kubernetes_version   = "1.36.8"
  os_version           = "4757.2.4"
  ssh_authorized_keys  = var.ssh_authorized_keys
}

resource "liveboot_controller" "all" {
  for_each = local.controllers

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = "ipmi://${each.value.bmc}" }
}

resource "liveboot_worker" "all" {
  for_each   = local.workers
  depends_on = [liveboot_controller.all]

  cluster = liveboot_cluster.main.spec
  name    = each.key
  mac     = each.value.mac
  address = each.value.address
  bmc     = { url = "ipmi://${each.value.bmc}" }
}
