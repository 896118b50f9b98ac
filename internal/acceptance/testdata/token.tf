ephemeral "liveboot_join_token" "brief" {
  cluster  = liveboot_cluster.main.spec
  lifetime = "15s"
}

resource "terraform_data" "command" {
  provisioner "local-exec" {
    command     = "printenv COMMAND >command"
    environment = { COMMAND = ephemeral.liveboot_join_token.brief.command }
  }
}
