# Carries requests from its input to a job's keeper, and the answers back. It ends when either side does.
use Socket;
my ($directory, $id, $job) = @ARGV;
binmode $_ for STDIN, STDOUT;
chdir $directory or exit;
# The keeper may still be starting.
for (my $nap = 0.001; !-e "$id.socket"; $nap *= 1.3) {
  exit if $nap > 5 || !$job || !kill 0, $job;
  select undef, undef, undef, $nap;
}
socket my $keeper, PF_UNIX, SOCK_STREAM, 0;
connect $keeper, pack_sockaddr_un("$id.socket") or exit;
binmode $keeper;

sub pass {
  my ($from, $to) = @_;
  my $message = "";
  until (length $message >= 4 && length $message >= 4 + unpack "N", $message) {
    sysread $from, $message, 1 << 20, length $message or exit;
  }
  substr $message, 0, syswrite($to, $message) || exit, "" while length $message;
}

while (1) {
  my $readable = "";
  vec($readable, $_, 1) = 1 for 0, fileno $keeper;
  select $readable, undef, undef, undef;
  exit if vec $readable, fileno $keeper, 1;
  pass(\*STDIN, $keeper);
  pass($keeper, \*STDOUT);
}
