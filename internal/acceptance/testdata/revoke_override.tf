resource "liveboot_cluster" "main" {
  kubeconfig_version = 1
}

resource "terraform_data" "kubeconfig" {
  triggers_replace = 1
}
