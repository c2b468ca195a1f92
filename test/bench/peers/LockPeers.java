import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessSemaphoreMutex;
import org.apache.curator.retry.RetryOneTime;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf.ConfVars;
import org.apache.hadoop.hive.metastore.txn.TxnStore;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;

/**
 * Runs Hive's TxnHandler and Curator's mutexes for test/bench/locks.py. The arguments are a JDBC
 * URL, its user and ZooKeeper's address. Each line of input is "workload clients names seconds",
 * and is answered with the cycles a second.
 */
public final class LockPeers {
  private static final int MAX_CLIENTS = 8;
  private static final int PARTITIONS = 10_000;

  private interface Cycle {
    void run() throws Exception;
  }

  private final TxnStore hive;
  private final List<CuratorFramework> curators = new ArrayList<>();
  private final List<Long> standingLocks = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  private LockPeers(String url, String user, String zooKeeper) throws InterruptedException {
    Configuration conf = MetastoreConf.newMetastoreConf();
    MetastoreConf.setVar(conf, ConfVars.CONNECT_URL_KEY, url);
    MetastoreConf.setVar(conf, ConfVars.CONNECTION_DRIVER, "org.postgresql.Driver");
    MetastoreConf.setVar(conf, ConfVars.CONNECTION_USER_NAME, user);
    hive = TxnUtils.getTxnStore(conf);
    while (curators.size() < MAX_CLIENTS) {
      CuratorFramework curator = CuratorFrameworkFactory.newClient(zooKeeper, new RetryOneTime(100));
      curator.start();
      curator.blockUntilConnected();
      curators.add(curator);
    }
  }

  private long lock(long txn, String table, int partitions) throws Exception {
    List<LockComponent> components = new ArrayList<>();
    for (int i = 0; i < Math.max(partitions, 1); i++) {
      LockLevel level = partitions > 0 ? LockLevel.PARTITION : LockLevel.TABLE;
      LockComponent component = new LockComponent(LockType.EXCLUSIVE, level, "d");
      component.setTablename(table);
      component.setPartitionname(partitions > 0 ? "p=" + i : null);
      component.setOperationType(txn != 0 ? DataOperationType.INSERT : DataOperationType.NO_TXN);
      component.setIsTransactional(txn != 0);
      components.add(component);
    }
    LockRequest request = new LockRequest(components, "bench", "localhost");
    request.setTxnid(txn);
    LockResponse response = hive.lock(request);
    // Hive's own client would sleep for 100 ms or more between polls.
    while (response.getState() == LockState.WAITING) {
      Thread.sleep(1);
      response = hive.checkLock(new CheckLockRequest(response.getLockid()));
    }
    return response.getLockid();
  }

  private void unlock(long lock) throws Exception {
    hive.unlock(new UnlockRequest(lock));
  }

  private void transaction(String table) throws Exception {
    long txn = hive.openTxns(new OpenTxnRequest(1, "bench", "localhost")).getTxn_ids().get(0);
    lock(txn, table, 0);
    hive.commitTxn(new CommitTxnRequest(txn));
  }

  private Cycle heartbeats(int client, int name) throws Exception {
    if (client == name) {
      standingLocks.add(lock(0, "t" + name, 0));
    }
    HeartbeatRequest request = new HeartbeatRequest();
    request.setLockid(standingLocks.get(name));
    return () -> hive.heartbeat(request);
  }

  private static Cycle cycleOf(InterProcessLock mutex) {
    return () -> {
      mutex.acquire();
      mutex.release();
    };
  }

  private Cycle prepare(String workload, int client, int name) throws Exception {
    CuratorFramework curator = curators.get(client);
    String table = "t" + name;
    return switch (workload) {
      case "hive_lease" -> () -> unlock(lock(0, table, 0));
      case "hive_partitions" -> () -> unlock(lock(0, table, PARTITIONS));
      case "hive_txn" -> () -> transaction(table);
      case "hive_heartbeat" -> heartbeats(client, name);
      case "curator_mutex" -> cycleOf(new InterProcessMutex(curator, "/mutex/" + table));
      case "curator_semaphore" -> cycleOf(new InterProcessSemaphoreMutex(curator, "/sem/" + table));
      default -> throw new IllegalArgumentException(workload);
    };
  }

  private double measure(String workload, int clients, int names, double seconds) throws Exception {
    List<Callable<Long>> loops = new ArrayList<>();
    for (int client = 0; client < clients; client++) {
      Cycle cycle = prepare(workload, client, client % names);
      loops.add(
          () -> {
            long count = 0;
            for (long start = System.nanoTime(); System.nanoTime() - start < seconds * 1e9; count++) {
              cycle.run();
            }
            return count;
          });
    }
    long start = System.nanoTime();
    long cycles = 0;
    for (Future<Long> loop : threads.invokeAll(loops)) {
      cycles += loop.get();
    }
    double rate = cycles * 1e9 / (System.nanoTime() - start);
    while (!standingLocks.isEmpty()) {
      unlock(standingLocks.remove(0));
    }
    return rate;
  }

  public static void main(String[] arguments) {
    try {
      LockPeers peers = new LockPeers(arguments[0], arguments[1], arguments[2]);
      BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        String[] words = line.split(" ");
        int clients = Integer.parseInt(words[1]);
        int names = Integer.parseInt(words[2]);
        System.out.println(peers.measure(words[0], clients, names, Double.parseDouble(words[3])));
      }
      System.exit(0);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }
}
