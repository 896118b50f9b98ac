variable "ssh_authorized_keys" {
  description = "Public keys for the user core. The SSH agent must hold one of them."
  type        = list(string)
}
