# Hands the ephemeral credentials to a program, as a provider would take them.
ephemeral "liveboot_kubeconfig" "main" {
  depends_on = [liveboot_controller.all]
  cluster    = liveboot_cluster.main.spec
}

resource "terraform_data" "kubeconfig" {
  provisioner "local-exec" {
    command     = "printenv CONTENT >from-ephemeral"
    environment = { CONTENT = ephemeral.liveboot_kubeconfig.main.kubeconfig }
  }
}
