data "liveboot_kubeconfig" "admin" {
  depends_on = [liveboot_controller.all]
  cluster    = liveboot_cluster.main.spec
}

output "kubeconfig-admin" {
  description = "An administrator's kubeconfig. As with Typhoon, it is in the state."
  value       = data.liveboot_kubeconfig.admin.kubeconfig
  sensitive   = true
}

output "cluster" {
  description = "The cluster's spec, once its controllers are up: for more workers, and for the ephemeral liveboot_kubeconfig."
  value       = liveboot_cluster.main.spec
  sensitive   = true
  depends_on  = [liveboot_controller.all]
}
