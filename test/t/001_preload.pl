# Without shared_preload_libraries, the error says what to do, and doing it works.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;

sub is_refused
{
	my ($sql, $name) = @_;
	my (undef, undef, $stderr) = $node->psql('postgres', "\\set VERBOSITY verbose\n$sql");

	like($stderr, qr/55000: acid_hive must be loaded through shared_preload_libraries/,
		"$name is refused");
	like($stderr, qr/HINT:  Add acid_hive to shared_preload_libraries .* restart/,
		"$name says what to do");
	return;
}

my $schemas = "SELECT count(*) FROM pg_namespace WHERE nspname = 'acid_hive'";

is_refused('CREATE EXTENSION acid_hive', 'CREATE EXTENSION');
is_refused("LOAD 'acid_hive'", 'LOAD');
is($node->safe_psql('postgres', $schemas), 0, 'nothing is left behind');

$node->append_conf('postgresql.conf', "shared_preload_libraries = 'acid_hive'");
$node->restart;
$node->safe_psql('postgres', 'CREATE EXTENSION acid_hive');
is($node->safe_psql('postgres', $schemas), 1, 'the hint works');

$node->stop;
done_testing();
