# Finds out from /proc whether a job's processes are asleep on its input. job_keeper.pl calls it.
use Fcntl;
use POSIX ();
my %calls = (POSIX::uname())[4] eq "x86_64"
  ? qw(0 read 19 read 275 read 40 send 23 select 270 select 7 poll 271 poll 219 poll 232 epoll 281 epoll 441 epoll)
  : (POSIX::uname())[4] =~ /^(aarch64|riscv64|loongarch64)$/
  ? qw(63 read 65 read 76 read 71 send 72 select 73 poll 22 epoll 441 epoll)
  : ();

sub contents {
  my ($path, $offset, $length) = @_;
  open my $file, "<:raw", $path or return;
  sysseek $file, $offset, 0 if $offset;
  sysread $file, my $text, $length || 65536 or return;
  $text;
}

sub status_of { split " ", (contents("$_[0]/stat") =~ /.*\) (.*)/s)[0] }

sub threads_of {
  opendir my $threads, "/proc/$_[0]/task" or return;
  map { /^\d/ ? "/proc/$_[0]/task/$_" : () } readdir $threads;
}

sub family_of {
  my (@family, %children) = @_;
  my $listed = -e "/proc/$$/task/$$/children";
  if (!$listed && opendir my $all, "/proc") {
    push @{$children{(status_of("/proc/$_"))[1]}}, $_ for grep { /^\d/ } readdir $all;
  }
  for (my $n = 0; $n < @family && $n < 500; $n++) {
    my $pid = $family[$n];
    push @family, $listed ? map { split " ", contents("$_/children") } threads_of($pid) : @{$children{$pid} || []};
  }
  @family;
}

# The descriptors that a sleeping thread wants to read. "?" where the kernel does not tell.
sub awaited_by {
  my ($thread) = @_;
  my ($number, @words) = split " ", contents("$thread/syscall");
  return "?" unless %calls && defined $number;
  my ($call, $first, $second) = ($calls{$number}, map { hex } @words);
  return $first if $call eq "read";
  return $second if $call eq "send";
  return contents("$thread/fdinfo/$first") =~ /^tfd:\s*(\d+)\s+events:\s*\w*[13579bdf]\s/mg if $call eq "epoll";
  return unless $call && $first && $second;
  if ($call eq "select") {
    my $set = contents("$thread/mem", $second, 128) // contents("$thread/mem", $second, $first + 7 >> 3) // return "?";
    return grep { vec $set, $_, 1 } 0 .. ($first < 1024 ? $first : 1024) - 1;
  }
  my $list = contents("$thread/mem", $first, 8 * ($second < 1024 ? $second : 1024)) // return "?";
  map { my ($descriptor, $events) = unpack "i s"; $descriptor >= 0 && $events & 1 ? $descriptor : () } unpack "(a8)*", $list;
}

# For a process that cannot be inspected, such as sudo. An empty read fails only while another one is under way.
sub guess {
  my ($thread, $name, $input) = @_;
  return contents("$thread/wchan") =~ /pipe_(read|wait)|^0?$/ ? "busy" : "" if $name =~ /^pipe/;
  sysopen my $terminal, $name, O_RDONLY | O_NONBLOCK | O_NOCTTY or return "";
  return "sure" if !defined sysread($terminal, my $nothing, 0) && $!{EAGAIN};
  ioctl $input, 0x5401, my $settings = "\0" x 64;
  (unpack("x12 L", $settings) & 10) == 10 ? "" : "also";
}

sub names_of {
  my ($pid) = @_;
  my @paths = (contents("/proc/$pid/cmdline") =~ /^-?([^\0 ]*)/, grep { !/busybox$/ } readlink "/proc/$pid/exe");
  map { m|([^/\s]+)$| } @paths;
}

# How its input is awaited: "sure", "also" (among other things), "busy" (while a thread runs) or not at all.
# Then the names of the programs that await it, the names of all but the job's own shell, and the reader's directory.
sub look_at_processes {
  my ($leader, $name, $input) = @_;
  my @family = family_of($leader);
  my $foreground = $name =~ /^pipe/ ? 0 : (status_of("/proc/$leader"))[5];
  my @front = grep { $foreground <= 0 || (status_of("/proc/$_"))[2] == $foreground } @family;
  my (%ways, @readers);
  for my $pid (@front) {
    for my $thread (threads_of($pid)) {
      my @awaited = awaited_by($thread);
      my $ours = grep { my $file = readlink "$thread/fd/$_"; $file eq $name || $foreground && $file eq "/dev/tty" } @awaited;
      my $way = $ours ? $ours == @awaited ? "sure" : "also" : "@awaited" eq "?" && guess($thread, $name, $input);
      $ways{$way} = push @readers, $pid if $way && (status_of($thread))[0] eq "S";
    }
  }
  my ($way) = grep { $ways{$_} } qw(sure also busy);
  $way = "busy" if $way && grep { (status_of($_))[0] =~ /[RD]/ } map { threads_of($_) } @front;
  my $directory = readlink "/proc/" . ($readers[-1] || $front[-1] || $leader) . "/cwd";
  shift @family if contents("/proc/$leader/cmdline") =~ /__hermes_job/;
  my @names = map { join "/", map { names_of($_) } @$_ } \@readers, \@family;
  ($way // "", @names, $directory // "");
}
