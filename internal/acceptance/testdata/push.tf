variable "hook" {
  type = string
}

variable "password" {
  type      = string
  ephemeral = true
}

variable "tunnel_key" {
  type      = string
  ephemeral = true
}

resource "liveboot_ssh_worker" "rented" {
  depends_on = [liveboot_controller.all]

  cluster                = liveboot_cluster.main.spec
  name                   = "r1"
  address                = "r1.rack.test"
  password_wo            = var.password
  before_join            = [var.hook]
  before_join_secrets_wo = { key = var.tunnel_key }
  node_interface         = "tunnel0"
  pool                   = "far"
  timeouts               = { create = "6m" }
}
