import java.lang.management.ManagementFactory;
import weka.classifiers.bayes.NaiveBayesUpdateable;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/**
 * Arguments come in threes: FILE, normal|kernel, incremental|batch. For each, learns the file and prints one
 * line of JSON: the posteriors of its rows, and the CPU seconds that learning and classifying took.
 */
public class Posteriors {
    public static void main(String[] arguments) throws Exception {
        for (int at = 0; at < arguments.length; at += 3) {
            Instances rows = DataSource.read(arguments[at]);
            rows.setClassIndex(rows.numAttributes() - 1);
            NaiveBayesUpdateable model = new NaiveBayesUpdateable();
            model.setUseKernelEstimator(arguments[at + 1].equals("kernel"));

            double start = seconds();
            if (arguments[at + 2].equals("batch")) {
                model.buildClassifier(rows);
            } else {
                model.buildClassifier(new Instances(rows, 0));
                for (Instance row : rows) {
                    model.updateClassifier(row);
                }
            }
            double learned = seconds();
            double[][] posteriors = new double[rows.size()][];
            for (int row = 0; row < posteriors.length; row++) {
                posteriors[row] = model.distributionForInstance(rows.get(row));
            }
            double classified = seconds();
            System.out.println("{\"learning\": " + (learned - start) + ", \"classifying\": " + (classified - learned)
                + ", \"posteriors\": " + java.util.Arrays.deepToString(posteriors) + "}");
        }
    }

    private static double seconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }
}
