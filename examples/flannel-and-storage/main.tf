terraform {
  required_providers {
    liveboot = { source = "liveboot/liveboot" }
  }
}

resource "liveboot_cluster" "main" {
  name                 = "small"
  endpoint             = "192.0.2.11"
  controller_addresses = ["192.0.2.11"]
  kubernetes_version   = "1.36.8"
  os_version           = "4757.2.4"
  ssh_authorized_keys  = var.ssh_authorized_keys
}

resource "liveboot_controller" "c1" {
  cluster = liveboot_cluster.main.spec
  name    = "c1"
  mac     = "52:54:00:00:00:11"
  address = "192.0.2.11"
  bmc     = { url = "ipmi://198.51.100.11" }
}

resource "liveboot_worker" "w1" {
  cluster = liveboot_cluster.main.spec
  name    = "w1"
  mac     = "52:54:00:00:00:21"
  address = "192.0.2.21"
  bmc     = { url = "ipmi://198.51.100.21" }
}
