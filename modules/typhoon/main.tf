locals {
  # The smallest disk may be one that Typhoon left to the workloads.
  persist_disk = var.persist_disk == null && var.enable_install ? var.install_disk : var.persist_disk
  install_disk = var.enable_install ? var.install_disk : null

  # Typhoon pastes these into command lines, so one element may hold several.
  kernel_args = regexall("\\S+", join(" ", var.kernel_args))
  taints      = { for name, list in var.worker_node_taints : name => regexall("[^,]+", join(",", list)) }
  labels = {
    for name, list in var.worker_node_labels :
    name => merge([for pair in regexall("([^,=]+)=?([^,]*)", join(",", list)) : { (pair[0]) = pair[1] }]...)
  }

  # Typhoon's default issuer is kubeadm's too.
  issuer_patches = var.service_account_issuer == "https://kubernetes.default.svc.cluster.local" ? [] : [yamlencode({
    kind      = "ClusterConfiguration"
    apiServer = { extraArgs = [{ name = "service-account-issuer", value = var.service_account_issuer }] }
  })]
}

resource "liveboot_cluster" "main" {
  name                 = var.cluster_name
  endpoint             = var.k8s_domain_name
  controller_addresses = var.controllers[*].domain
  kubernetes_version   = var.kubernetes_version
  os_channel           = trimprefix(var.os_channel, "flatcar-")
  os_version           = var.os_version
  ssh_authorized_keys  = [var.ssh_authorized_key]
  pod_cidr             = var.pod_cidr
  service_cidr         = var.service_cidr
  kube_proxy           = try(tobool(var.components.kube_proxy.enable), null) != false
  kubeadm_patches      = concat(local.issuer_patches, var.kubeadm_patches)
  mirrors              = var.mirrors
  os_signing_key       = var.os_signing_key
  ca_bundle            = var.ca_bundle
  ntp_servers          = var.ntp_servers
}

resource "liveboot_controller" "all" {
  for_each = { for machine in var.controllers : machine.name => machine }

  cluster           = liveboot_cluster.main.spec
  name              = each.value.domain
  mac               = each.value.mac
  address           = each.value.domain
  bmc               = lookup(var.bmcs, each.key, null)
  enable_install    = var.enable_install
  install_disk      = local.install_disk
  persist_disk      = local.persist_disk
  allow_wipe        = var.allow_wipe
  abandon_cluster   = var.abandon_cluster
  kernel_args       = local.kernel_args
  ignition_snippets = lookup(var.snippets, each.key, null)
  node_labels       = { "node.kubernetes.io/controller" = "true" }
  timeouts          = var.timeouts
}

resource "liveboot_worker" "all" {
  for_each   = { for machine in var.workers : machine.name => machine }
  depends_on = [liveboot_controller.all]

  cluster           = liveboot_cluster.main.spec
  name              = each.value.domain
  mac               = each.value.mac
  address           = each.value.domain
  bmc               = lookup(var.bmcs, each.key, null)
  enable_install    = var.enable_install
  install_disk      = local.install_disk
  persist_disk      = local.persist_disk
  allow_wipe        = var.allow_wipe
  abandon_cluster   = var.abandon_cluster
  kernel_args       = local.kernel_args
  ignition_snippets = lookup(var.snippets, each.key, null)
  node_labels       = merge({ "node.kubernetes.io/node" = "" }, lookup(local.labels, each.key, {}))
  node_taints       = lookup(local.taints, each.key, null)
  timeouts          = var.timeouts
}

# A warning and no refusal, since an inventory that says nothing asks for Cilium.
check "network_plugin" {
  assert {
    condition     = var.networking == "none" || try(tobool(var.components[var.networking].enable), null) == false
    error_message = "Unlike Typhoon, this module does not install ${var.networking}, and Nodes are NotReady until you do. Set networking = \"none\" to end this warning."
  }
}
