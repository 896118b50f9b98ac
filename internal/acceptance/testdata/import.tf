import {
  to = liveboot_cluster.main
  id = var.cluster.controller_addresses[0]
}

import {
  for_each = { for name, node in var.nodes : name => node if node.role == "controller" }
  to       = liveboot_controller.all[each.key]
  id       = each.value.address
}

import {
  for_each = { for name, node in var.nodes : name => node if node.role == "worker" }
  to       = liveboot_worker.all[each.key]
  id       = each.value.address
}
