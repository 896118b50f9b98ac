resource "liveboot_cluster" "main" {
  secrets_key_version = local.cluster.secrets_key_version
}
