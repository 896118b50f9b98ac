# Turns Debian's Ruby, which was built for /usr, to the directory of this file.
$LOAD_PATH.map! { |directory| directory.sub(%r{\A/usr/(?!lib/puppet-sysext/)}, "#{__dir__}/") }.uniq!

require 'rubygems'
Gem.paths = { 'GEM_HOME' => "#{__dir__}/gems", 'GEM_PATH' => "#{__dir__}/gems" }

# Debian's OpenSSL looks for the host's CAs through /usr/lib/ssl, which only Debian has.
require 'openssl'
OpenSSL::SSL::SSLContext::DEFAULT_CERT_STORE.add_path('/etc/ssl/certs')
OpenSSL::X509::Store.prepend(Module.new do
  def set_default_paths
    add_path('/etc/ssl/certs')
    super
  end
end)
