variable "bootstrap" {
  type    = map(object({ role = string, address = optional(string) }))
  default = {}
}

ephemeral "liveboot_bootstrap_data" "all" {
  for_each = var.bootstrap

  cluster = liveboot_cluster.main.spec
  role    = each.value.role
  name    = each.key
  address = each.value.address
  timeout = each.key == "early" ? "2s" : null
  files   = { "/etc/greeting" = { content = "hello ${each.key}" } }
}

# Stands in for a server's resource, with a write-only argument for its user data.
resource "terraform_data" "server" {
  for_each = var.bootstrap

  provisioner "local-exec" {
    command     = "printenv DATA >${each.key}.user-data"
    environment = { DATA = ephemeral.liveboot_bootstrap_data.all[each.key].rendered }
  }
}
